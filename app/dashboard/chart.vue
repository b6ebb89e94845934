<template>
  <div class="trustsim-chart" @dblclick="drawAfresh"></div>
</template>

<script>
module.exports = {
  mounted() {
    requirejs([`${solara.cdn}/echarts@5.4.0/dist/echarts.min.js`], (echarts) => {
      if (this.gone) return;
      this.chart = echarts.init(this.$el);
      this.chart.on("click", (event) => this.clicked(event.data.picks || null));
      this.resizing = new ResizeObserver(() => this.chart.resize());
      this.resizing.observe(this.$el);
      this.open();
    });
  },
  beforeDestroy() {
    this.gone = true;
    this.resizing?.disconnect();
    this.chart?.dispose();
  },
  watch: {
    option() {
      this.chart?.setOption(JSON.parse(this.option), { replaceMerge: ["series"] });
    },
    view() {
      this.open();
    },
  },
  methods: {
    drawAfresh() {
      this.chart?.setOption(JSON.parse(this.option), { notMerge: true });
    },
    open() {
      this.drawAfresh();
      this.chart?.setOption(JSON.parse(this.view));
    },
  },
};
</script>
