/** @typedef {Record<string, (input: any) => unknown>} Contenders */

/** Each one's best time, from rounds in which they take turns. @param {Contenders} contenders @param {unknown} input @param {number} rounds */
export async function fastest(contenders, input, rounds) {
  const best = Object.fromEntries(Object.keys(contenders).map((name) => [name, Infinity]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      const start = performance.now();
      await run(input);
      best[name] = Math.min(best[name], performance.now() - start);
    }
    // Readers are freed between tasks.
    await new Promise(setImmediate);
  }
  return best;
}

/** @param {string} workload @param {Record<string, number>} times */
export function report(workload, times) {
  for (const [name, time] of Object.entries(times)) {
    console.log(workload.padEnd(9), name.padEnd(22), `${time.toFixed(2).padStart(10)} ms`, (time / times.floor).toFixed(2).padStart(10));
  }
}
