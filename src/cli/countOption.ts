import * as Options from "@effect/cli/Options"
import * as Option from "effect/Option"

/** An optional `--name N`, with a whole number from `least`. */
export const countOption = (name: string, least: number, description: string): Options.Options<number | undefined> =>
  Options.text(name).pipe(
    Options.withPseudoName("N"),
    Options.withDescription(description),
    Options.filterMap(
      (text) =>
        Option.liftPredicate(
          Number(text),
          (count) => /^\d+$/.test(text) && Number.isSafeInteger(count) && count >= least
        ),
      `--${name} takes a whole number from ${least}`
    ),
    Options.optional,
    Options.map(Option.getOrUndefined)
  )
