/** The module with one character for each byte, written by `scripts/build.js`. */
declare const module: string;
export default module;
