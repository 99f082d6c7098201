export class Listeners {
  private all: readonly (() => void)[] = [];

  add(listener: () => void): () => void {
    const own = (): void => listener();
    this.all = [...this.all, own];
    return () => void (this.all = this.all.filter((other) => other !== own));
  }

  notify(): void {
    if (this.all.length > 0) for (const listener of this.all) listener();
  }
}
