// `scripts/build.js` writes one such module for each kind of runtime, and `imports` in `package.json` picks one.
declare module "#wasm" {
  export default function compile(): WebAssembly.Module;
}
