export const median = (values: ReadonlyArray<number>) => {
  if (values.length === 0) throw new Error("There is no median of no values.")
  const sorted = values.toSorted((left, right) => left - right)
  const middle = (sorted.length - 1) / 2
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2
}

/** How many milliseconds `work` takes. */
export const timed = async (work: () => unknown) => {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** Runs every contender once a round, so that a busy spell of the machine falls on all alike. */
export const interleave = async <Name extends string, A>(
  rounds: number,
  contenders: Record<Name, () => A | Promise<A>>
) => {
  const names = Object.keys(contenders) as Array<Name>
  const samples = Object.fromEntries(names.map((name) => [name, [] as Array<A>])) as Record<Name, Array<A>>
  for (let round = 0; round < rounds; round++) for (const name of names) samples[name].push(await contenders[name]())
  return samples
}
