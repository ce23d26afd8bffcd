/**
 * A bounded map, for whatever is remembered and could otherwise grow without end.
 * @module
 */

/** A map that drops its least recently used values once they weigh more than `capacity` together. */
export class Lru<A> {
  readonly #items = new Map<string, { readonly value: A; readonly weight: number }>()
  #weight = 0

  constructor(readonly capacity: number) {}

  get(key: string): A | undefined {
    const item = this.#items.get(key)
    if (item === undefined) return undefined
    this.#items.delete(key)
    this.#items.set(key, item)
    return item.value
  }

  /** The newest value stays whatever it weighs, or a large archive would be fetched again for each of its files. */
  set(key: string, value: A, weight: number): void {
    this.delete(key)
    // Finding the oldest key walks over every deleted one, so it is done only when something must go.
    if (this.#weight + weight > this.capacity) this.#makeRoom(weight)
    this.#items.set(key, { value, weight })
    this.#weight += weight
  }

  delete(key: string): void {
    this.#weight -= this.#items.get(key)?.weight ?? 0
    this.#items.delete(key)
  }

  #makeRoom(weight: number): void {
    for (const oldest of this.#items.keys()) {
      if (this.#weight + weight <= this.capacity) return
      this.delete(oldest)
    }
  }
}
