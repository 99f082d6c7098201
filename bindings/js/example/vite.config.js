// Start `jsofar serve`, and then `npm run example`.
export default { server: { proxy: { "/v1": { target: process.env.JSOFAR_GATEWAY ?? "http://127.0.0.1:8787", changeOrigin: false } } } };
