<template>
  <span></span>
</template>

<script>
module.exports = {
  mounted() {
    this.wind();
  },
  beforeDestroy() {
    clearTimeout(this.timer);
  },
  watch: {
    beat() {
      this.wind();
    },
  },
  methods: {
    wind() {
      clearTimeout(this.timer);
      if (this.beat) {
        const [number, wait] = this.beat;
        this.timer = setTimeout(() => this.due(number), wait);
      }
    },
  },
};
</script>
