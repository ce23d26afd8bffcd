/**
 * Fitting one step's request to its model. Only here, between the SDK and the provider, are the host's own system
 * prompt and the provider's name both known.
 * @module
 */
import type { LanguageModelMiddleware } from "ai"
import * as Predicate from "effect/Predicate"
import { imageAllowance, withoutImage } from "../../agent/images.js"
import { READ_RESOURCE } from "../../skill/Tool.js"
import { type SystemMessages, withCatalog } from "../steps.js"

type Transform = NonNullable<LanguageModelMiddleware["transformParams"]>
type Request = Parameters<Transform>[0]
type Message = Request["params"]["prompt"][number]
type ResultPart = Extract<Message, { role: "tool" }>["content"][number]

const system: SystemMessages<Message> = {
  is: ({ role }) => role === "system",
  isMarked: ({ providerOptions }) => providerOptions !== undefined,
  make: (content) => ({ role: "system", content }),
  append: (message, text) => (message.role === "system" ? { ...message, content: message.content + text } : message)
}

/** In OpenAI's Chat Completions, and all that copies it, a tool's result is text: an image would go as its base64. */
const takesImages = (provider: string): boolean =>
  /google|gemini|anthropic|bedrock/.test(provider) ||
  (provider.startsWith("gateway") ? provider.includes(" openai/") : !/^\S*\.(?:chat|completion)\b/.test(provider))

/** Version 6 holds the base64 as `data`, and version 7 as `data.data`. */
const lengthOf = (data: unknown): number =>
  Predicate.isString(data) ? data.length : Predicate.hasProperty(data, "data") ? lengthOf(data.data) : 0

const withinAllowance = (prompt: ReadonlyArray<Message>, provider: string, images: boolean): Array<Message> => {
  const isAllowed = imageAllowance(provider)
  const fit = (part: ResultPart): ResultPart => {
    if (part.type !== "tool-result" || part.toolName !== READ_RESOURCE || part.output.type !== "content") return part
    const { value } = part.output
    const [image] = value.flatMap((each) => ("mediaType" in each ? [each] : []))
    if (image === undefined || (images && isAllowed(`${image.mediaType}`, lengthOf(image)))) return part
    const text = value.flatMap((each) => (each.type === "text" ? [each.text] : [])).join("\n")
    return { ...part, output: { type: "text", value: withoutImage(text) } }
  }
  return prompt
    .toReversed()
    .map((message) =>
      message.role === "tool" ? { ...message, content: message.content.toReversed().map(fit).reverse() } : message
    )
    .reverse()
}

/** What one step added to its request. */
interface Added {
  /** The text of the system message that holds the catalog. */
  readonly catalog: string
  /** Tools that are active only so that a call by an earlier name is answered. */
  readonly unlisted: ReadonlySet<string>
  /** The host's word on whether its model takes images, if it has given one. */
  readonly images: boolean | undefined
}

export const fitting = ({ catalog, unlisted, images }: Added): LanguageModelMiddleware => ({
  specificationVersion: "v3",
  transformParams: async ({ params, model }) => {
    const provider = `${model.provider} ${model.provider === "gateway" ? model.modelId : ""}`
    const others = params.prompt.filter(({ role, content }) => role !== "system" || content !== catalog)
    const prompt = others.length < params.prompt.length ? withCatalog(others, catalog, system) : others
    return {
      ...params,
      prompt: withinAllowance(prompt, provider, images ?? takesImages(provider)),
      ...(params.tools && { tools: params.tools.filter(({ name }) => !unlisted.has(name)) })
    }
  }
})
