// JSON whose integers keep their digits. `JSON.parse` rounds one beyond 2^53, and `JSON.stringify` throws on a `BigInt`.

const FIRST_UNSAFE = 2 ** 53;

export const isUnsafe = (number: number): boolean => Math.abs(number) >= FIRST_UNSAFE;

/** A literal with an exponent or a fraction is a measure, and stays a number, unless it is an integer that would change. */
export function exactNumber(literal: string): number | bigint {
  const number = Number(literal);
  const [, digits, zeros] = (isUnsafe(number) && Number.isFinite(number) && /^(-?\d+)(\.0+)?$/.exec(literal)) || [];
  return digits && !(zeros && BigInt(digits) === BigInt(number)) ? BigInt(digits) : number;
}

/** As `JSON.parse`, for a text that is known to be JSON. `readLarge` gets each number beyond 2^53 as it was written. */
export function parseExactly(text: string, readLarge: (literal: string) => unknown = exactNumber): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  // Few runtimes show a reviver the literal. So each large one gives way to a multiple of 2^53, which tells its place.
  const large: string[] = [];
  let isInString = false;
  const numbered = text.replace(/\\.|"|-?\d[\d.e+-]*/gi, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && isUnsafe(Number(token)) ? String(FIRST_UNSAFE * large.push(token)) : token;
  });
  if (large.length === 0) return JSON.parse(text);
  return JSON.parse(numbered, (_, value: unknown) => (typeof value === "number" && isUnsafe(value) ? readLarge(large[value / FIRST_UNSAFE - 1]) : value));
}

type Literal = (value: unknown) => string | undefined;

const digitsOf: Literal = (value) => (typeof value === "bigint" ? String(value) : undefined);

/** A large number that was parsed elsewhere may be rounded already. With an exponent, it does not pass for an exact integer. */
export const parsedLiteral: Literal = (value) => (typeof value === "number" && isUnsafe(value) && Number.isFinite(value) ? value.toExponential() : digitsOf(value));

/** As `JSON.stringify`, but writes a value as the number that `literalOf` gives for it, if any. */
export function stringifyExactly(value: unknown, literalOf = digitsOf): string {
  let hasLiterals = false;
  const plain = JSON.stringify(value, (_, member: unknown) => (literalOf(member) ? (hasLiterals = true) : member));
  if (!hasLiterals) return plain;
  let tag = "#";
  while (plain.includes(`"${tag}`)) tag += tag;
  const tagged = JSON.stringify(value, (_, member: unknown) => literalOf(member)?.replace(/^/, tag) ?? member);
  return tagged.split(`"${tag}`).map((piece, index) => (index > 0 ? piece.replace('"', "") : piece)).join("");
}
