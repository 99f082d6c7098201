/** An object that is `base` in all but the members of `own`. A class's methods and accessors act on `base`, whose private fields they need. */
export function overlaid<Base extends object, Own extends object>(base: Base, own: Own): Base & Own {
  const holderOf = (key: PropertyKey): object => (Object.hasOwn(own, key) ? own : base);
  return new Proxy(own, {
    get(_, key) {
      const holder = holderOf(key);
      const member: unknown = Reflect.get(holder, key);
      return typeof member === "function" && key !== "constructor" && !Object.hasOwn(holder, key) ? member.bind(holder) : member;
    },
    set: (_, key, value) => Reflect.set(holderOf(key), key, value),
    has: (_, key) => key in holderOf(key),
    ownKeys: () => [...new Set([...Reflect.ownKeys(base), ...Reflect.ownKeys(own)])],
    getOwnPropertyDescriptor(_, key) {
      const found = Reflect.getOwnPropertyDescriptor(holderOf(key), key);
      return found && { ...found, configurable: true };
    },
    getPrototypeOf: () => Reflect.getPrototypeOf(base),
  }) as Base & Own;
}
