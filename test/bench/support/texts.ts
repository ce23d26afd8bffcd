import * as Effect from "effect/Effect"
import { providerLayer } from "effect-skills"
import { createSkills } from "effect-skills/promise"

const DISTINCT = 10_000

export type Text = { name: string; description: string; body: string }

/** Words drawn by Zipf's law from a vocabulary of 200,000, 900 to a body. */
const generate = (): Array<Text> => {
  let state = 1
  const word = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0
    return `w${Math.floor(200_000 ** (state / 2 ** 32)).toString(36)}`
  }
  const words = (count: number) => Array.from({ length: count }, word).join(" ")
  return Array.from({ length: DISTINCT }, () => ({
    name: `${word()}-${word()}`,
    description: words(40),
    body: words(900)
  }))
}

const read = async (root: string) => {
  const skills = await createSkills({ roots: [root] })
  const texts: Array<Text> = []
  for (const { name } of await skills.list()) texts.push(await skills.get(name))
  await skills.close()
  return texts
}

/** The skills below a root, or generated ones. */
export const textsIn = async (root: string | undefined) => (root === undefined ? generate() : read(root))

/** Queries of 200 words, from the starts of bodies. */
export const queriesFrom = (texts: Array<Text>, count: number) => {
  const queries: Array<string> = []
  for (const { body } of texts) {
    const words = body.split(/\s+/)
    if (words.length >= 200 && queries.push(words.slice(0, 200).join(" ").slice(0, 4000)) === count) break
  }
  return queries
}

/** A provider of `count` skills, which repeats the texts if they are fewer. */
export const memoryProvider = (texts: Array<Text>, count: number) => {
  const textAt = (index: number) => texts[index % texts.length] as Text
  const candidates = Array.from({ length: count }, (_, index) => {
    const { name, description } = textAt(index)
    return Object.freeze({
      name: `${name.slice(0, 50).replace(/-$/, "")}-${index}`,
      description,
      locator: String(index)
    })
  })
  return providerLayer({
    name: "bench",
    discover: () => Effect.succeed({ candidates }),
    get: (locator) => Effect.succeed(textAt(Number(locator))),
    text: (locator) => Effect.succeed(textAt(Number(locator)).body),
    readResource: () => Effect.succeed(new Uint8Array())
  })
}
