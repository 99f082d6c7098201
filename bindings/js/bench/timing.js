// Times each contender as a user meets it: alone in a new process, and with its share of garbage collection.

import { execFileSync } from "node:child_process";

/** @typedef {Record<string, ((input: any) => unknown) & { scale?: (input: any) => number }>} Contenders */

/** Rounds go on for so much CPU time, and the first half of them only warms up. */
const BUDGET_MS = 400;
const FEWEST_ROUNDS = 6;
/** A contender that takes this long needs no second round. */
const LONG_MS = 3000;
const SAMPLES = 10;

/** @param {() => unknown} run @returns {Promise<number>} */
async function cpuTime(run) {
  const before = process.cpuUsage();
  await run();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** The mean, since the best round is one that left its garbage to the next. @param {() => unknown} run @returns {Promise<number>} */
async function meanTime(run) {
  const rounds = [];
  for (let spent = 0; spent < BUDGET_MS || rounds.length < FEWEST_ROUNDS; spent += rounds.at(-1)) {
    rounds.push(await cpuTime(run));
    if (rounds[0] > LONG_MS) return rounds[0];
    // Readers are freed between tasks.
    await new Promise(setImmediate);
  }
  const warm = rounds.slice(rounds.length >> 1);
  return warm.reduce((sum, time) => sum + time) / warm.length;
}

/**
 * Prints each contender's time on each workload, and its ratio to the baseline. The script runs itself again for
 * each, with the two names as arguments; give those yourself to measure or profile just one.
 *
 * @param {string[]} workloads @param {(workload: string) => unknown} inputOf @param {(input: any) => unknown} baseline @param {Contenders} contenders
 */
export async function compare(workloads, inputOf, baseline, contenders) {
  const [script, workload, name] = process.argv.slice(1);
  if (workload === undefined) {
    for (const each of workloads) for (const contender in contenders) execFileSync(process.execPath, [script, each, contender], { stdio: "inherit" });
  } else if (workloads.includes(workload) && name in contenders) {
    const input = inputOf(workload);
    // Before the contender the baseline may still be cold, and after it, it may pay for its garbage. So the lesser counts.
    const first = await meanTime(() => baseline(input));
    const time = (await meanTime(() => contenders[name](input))) * (contenders[name].scale?.(input) ?? 1);
    const floor = Math.min(first, await meanTime(() => baseline(input)));
    console.log(workload.padEnd(16), name.padEnd(24), `${time.toFixed(2).padStart(10)} ms`, (time / floor).toFixed(2).padStart(10));
  }
}

/**
 * Parsing all the text again after every so many deltas would take minutes. This parses a few evenly spaced beginnings of it, and scales up.
 *
 * @param {(text: string) => unknown} parse @param {number} every @returns {Contenders[string]}
 */
export function estimated(parse, every) {
  /** @param {string[]} deltas */
  async function run(deltas) {
    const text = (run.text ??= deltas.join(""));
    for (let sample = 0.5; sample < SAMPLES; sample++) await parse(text.slice(0, (text.length * sample) / SAMPLES));
  }
  return Object.assign(run, { scale: (/** @type {string[]} */ deltas) => deltas.length / every / SAMPLES });
}
