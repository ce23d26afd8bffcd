/** Random choices that one seed always repeats. */
export const randomOf = (seed: number) => {
  let state = Math.imul(seed, 2_654_435_761)
  const below = (bound: number) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0
    return (state >>> 8) % bound
  }
  return { below, pick: <A>(...choices: Array<A>) => choices[below(choices.length)] as A }
}

export type Random = ReturnType<typeof randomOf>

/** `DELTA_SEEDS` asks for a longer run. */
export const seeds = (count: number) =>
  Array.from({ length: Number(process.env.DELTA_SEEDS ?? count) }, (_, at) => at + 1)
