<template>
  <div class="trustsim-grid">
    <table>
      <tr>
        <th v-for="heading in headings">{{ heading }}</th>
      </tr>
      <tr v-for="row in rows">
        <td><span :style="{ color: row.colour }">{{ row.mark }}</span>&nbsp;{{ row.name }}</td>
        <td v-for="cell in row.cells" :class="{ 'trustsim-best': cell.best }">{{ cell.text }}</td>
      </tr>
    </table>
  </div>
</template>
