export class Listeners {
  private all: readonly (() => void)[] = [];

  add(listener: () => void): () => void {
    let isRunning = false;
    // A listener that acts on its source must not hear of that, or it might never stop.
    const own = (): void => {
      if (isRunning) return;
      isRunning = true;
      try {
        listener();
      } finally {
        isRunning = false;
      }
    };
    this.all = [...this.all, own];
    return () => void (this.all = this.all.filter((other) => other !== own));
  }

  notify(): void {
    if (this.all.length > 0) for (const listener of this.all) listener();
  }
}
