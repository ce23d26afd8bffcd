import type { SkillDescriptor } from "../skill/Skill.js"

const MAX_VARIANTS = 16

type Memo<A> = (skills: ReadonlyArray<SkillDescriptor>, variant: string, compute: () => A) => A

/** Remembers what was computed from a listing. The service hands out one frozen array until its revision moves. */
export const perListing = <A extends object>(): Memo<A> => {
  const listings = new WeakMap<ReadonlyArray<SkillDescriptor>, Map<string, A>>()
  return (skills, variant, compute) => {
    if (!Object.isFrozen(skills)) return compute()
    const variants = listings.get(skills) ?? new Map<string, A>()
    const value = variants.get(variant) ?? compute()
    variants.delete(variant)
    listings.set(skills, variants.set(variant, value))
    for (const oldest of variants.keys()) if (variants.size > MAX_VARIANTS) variants.delete(oldest)
    return value
  }
}
