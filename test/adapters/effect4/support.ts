import * as Effect from "effect-4/Effect"
import * as Logger from "effect-4/Logger"
import * as Schema from "effect-4/Schema"
import type * as Scope from "effect-4/Scope"
import { it } from "vitest"
import { defineSkill, ResourceNotFound, SkillTool } from "../../../src/adapters/effect4/index.js"

/** A test whose body is a generator of Effect 4, with a Scope and no log. */
export const scoped = (
  title: string,
  body: () => Generator<Effect.Effect<unknown, unknown, Scope.Scope>, void, never>
) => it(title, () => Effect.runPromise(Effect.gen(body).pipe(Effect.scoped, Effect.provide(Logger.layer([])))))

export const plain = (name: string) => ({ name, description: `About ${name}.`, body: `Body of ${name}.` })

/** The members of a provider with one pinned skill and no capability. */
export const pinned = (name: string) => ({
  name: `of-${name}`,
  names: [name],
  get: (locator: string) => Effect.succeed(plain(locator)),
  readResource: (_locator: string, path: string) => Effect.fail(new ResourceNotFound({ path }))
})

/** A skill `kit` whose one tool, `act`, runs this handler. */
export const kit = <const Category extends "standard" | "raw", R = never>(
  category: Category,
  handler: SkillTool.Definition<"act", { readonly text?: string | undefined }, string, R>["handler"]
) =>
  defineSkill({
    ...plain("kit"),
    category,
    tools: [
      SkillTool.make({
        name: "act",
        description: "Act.",
        parameters: Schema.Struct({ text: Schema.optional(Schema.String) }),
        result: Schema.String,
        handler
      })
    ]
  })

export const namesOf = (skills: ReadonlyArray<{ readonly name: string }>) => skills.map(({ name }) => name)
