"""What people read. Import from the modules, as some are heavy.

`views` choose among a study's results. `tables` and `figures` show a view, and `reports` put those
on a page, with the finding in words. All figures share one `style`, and all text its `labels`.
"""
