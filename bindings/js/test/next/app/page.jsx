import "../main.js";
import { Client } from "./client.jsx";

export default function Page() {
  return <><h1>{globalThis.result}</h1><Client /></>;
}
