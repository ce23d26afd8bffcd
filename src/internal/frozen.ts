/**
 * Data that many callers share, computed once, and frozen so that none can change it for the others.
 * @module
 */

const isPlain = (value: unknown): value is object => {
  if (typeof value !== "object" || value === null) return false
  const prototype = Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === Array.prototype || prototype === null
}

/** What is nested deeper is copied, since it may be cyclic. */
const MAX_DEPTH = 4

const isFrozenThrough = (value: object, depth = 0): boolean => {
  if (depth > MAX_DEPTH || !Object.isFrozen(value)) return false
  for (const key in value) {
    // Every key of `for … in` is a key of the object.
    const inner: unknown = value[key as keyof object]
    if (isPlain(inner) && !isFrozenThrough(inner, depth + 1)) return false
  }
  return true
}

/** For data that nobody else has, such as a parser's result, so that `frozenCopy` need not copy it. */
export const freezeThrough = <A>(value: A, depth = 0): A => {
  if (depth > MAX_DEPTH || !isPlain(value) || Object.isFrozen(value)) return value
  Object.freeze(value)
  for (const key in value) if (typeof value[key] === "object") freezeThrough(value[key], depth + 1)
  return value
}

/**
 * Plain objects and arrays, frozen all the way down. Whatever is not frozen yet is copied, since its owner may still
 * mean to change it. Instances of classes are kept as they are.
 */
export const frozenCopy = <A>(value: A): A => {
  if (!isPlain(value) || isFrozenThrough(value)) return value
  // The copy has the same keys and values.
  return copyThrough(value) as A
}

/** With a map and not recursion, since metadata from code may be cyclic or very deep. */
const copyThrough = (value: object): object => {
  const copies = new Map<object, Record<string, unknown>>()
  const copyOf = (original: object): object => {
    const copy =
      copies.get(original) ??
      Object.setPrototypeOf(Array.isArray(original) ? [...original] : { ...original }, Object.getPrototypeOf(original))
    copies.set(original, copy)
    return copy
  }
  const top = copyOf(value)
  for (const copy of copies.values()) {
    for (const key of Object.keys(copy)) if (isPlain(copy[key])) copy[key] = copyOf(copy[key])
    Object.freeze(copy)
  }
  return top
}

/** A function that computes its value at the first call, and then keeps it. */
export const once = <A>(compute: () => A): (() => A) => {
  let kept: { readonly value: A } | undefined
  return () => {
    kept ??= { value: compute() }
    return kept.value
  }
}

/** Lets Node print an object's getters as the values that they give. */
export const printingValues = <A extends object>(object: A): A =>
  Object.defineProperty(object, Symbol.for("nodejs.util.inspect.custom"), { value: () => ({ ...object }) })

/** Computes once for each object, which must not change afterwards. */
export const perObject = <Key extends object, A extends object>(compute: (key: Key) => A): ((key: Key) => A) => {
  const known = new WeakMap<Key, A>()
  return (key) => {
    const value = known.get(key) ?? compute(key)
    known.set(key, value)
    return value
  }
}
