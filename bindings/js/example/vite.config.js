// Start `jsofar serve`, and then `npm run example`.

/** Without this, the page would wait for ever on a gateway that stopped during a response. */
const configure = (proxy) => proxy.on("proxyRes", (upstream, _, response) => upstream.on("close", () => upstream.complete || response.destroy()));

export default { server: { proxy: { "/v1": { target: process.env.JSOFAR_GATEWAY ?? "http://127.0.0.1:8787", changeOrigin: false, configure } } } };
