import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { explainProblems } from "../skill/explainProblems.js"
import { InvalidSkill } from "../skill/SkillError.js"

/** Decodes a built-in skill's options. The error does not hold them, since they may hold secrets. */
export const checkOptions = <A, I>(
  skill: string,
  schema: Schema.Schema<A, I>,
  options: unknown
): Effect.Effect<A, InvalidSkill> =>
  Effect.mapError(Schema.decodeUnknown(schema, { errors: "all", onExcessProperty: "error" })(options), (failure) => {
    const problems = explainProblems(ParseResult.ArrayFormatter.formatErrorSync(failure))
    return new InvalidSkill({ skill, reason: `its options are wrong: ${problems}` })
  })

/** The types demand a policy, but plain JavaScript can leave it out. */
export const checkPolicy = <P>(skill: string, policy: P): Effect.Effect<P, InvalidSkill> =>
  Predicate.isRecord(policy)
    ? Effect.succeed(policy)
    : new InvalidSkill({ skill, reason: 'it is raw, so it needs a "policy" that gives each allowed tool a level' })
