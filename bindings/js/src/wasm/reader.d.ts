/** The module as text, written by `scripts/build.js`. */
declare const module: string;
export default module;
