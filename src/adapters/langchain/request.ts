/**
 * Fitting one step's request to its model: LangChain hands schemas, system messages and images on as it gets them.
 * @module
 */
import { type BaseMessage, SystemMessage, ToolMessage } from "@langchain/core/messages"
import * as Predicate from "effect/Predicate"
import { imageAllowance, withoutImage } from "../../agent/images.js"
import { openApiSchema, strictSchema } from "../../agent/portable.js"
import type { JsonSchema } from "../../skill/parameters.js"
import { READ_RESOURCE } from "../../skill/Tool.js"
import { type SystemMessages, withCatalog } from "../steps.js"

/** The provider's name, for a model from one of LangChain's packages. Those alone are serializable. */
export const providerOf = (model: unknown): string | undefined => {
  if (Predicate.hasProperty(model, "bound")) return providerOf(model.bound)
  // A model that was named by a string is not made until it is called.
  if (Predicate.hasProperty(model, "_defaultConfig") && Predicate.isRecord(model._defaultConfig))
    return `${model._defaultConfig.modelProvider ?? model._defaultConfig.model}`
  const isPackaged = Predicate.hasProperty(model, "lc_serializable") && model.lc_serializable === true
  return isPackaged && Predicate.hasProperty(model, "_llmType") && Predicate.isFunction(model._llmType)
    ? `${model._llmType()}`
    : undefined
}

export const schemaFor = (provider: string | undefined, parameters: JsonSchema): JsonSchema =>
  /google|gemini/.test(provider ?? "") ? openApiSchema(parameters) : strictSchema(parameters)

const hasMark = (block: unknown): boolean => Predicate.hasProperty(block, "cache_control")

const system: SystemMessages<BaseMessage> = {
  is: SystemMessage.isInstance,
  isMarked: ({ content }) => Array.isArray(content) && content.some(hasMark),
  make: (text) => new SystemMessage(text),
  append: ({ content, additional_kwargs, id, name }, text) => {
    const blocks = Predicate.isString(content) ? [] : content
    const at = blocks.findLastIndex(blocks.some(hasMark) ? hasMark : ({ type }) => type === "text")
    const block = blocks[at]
    const longer =
      block === undefined ? [...blocks, { type: "text", text }] : blocks.with(at, { ...block, text: block.text + text })
    return new SystemMessage({
      content: Predicate.isString(content) ? content + text : longer,
      additional_kwargs,
      ...(id !== undefined && { id }),
      ...(name !== undefined && { name })
    })
  }
}

/** The agent puts `systemMessage` before the messages, unless it is empty. */
export const addCatalog = (
  systemMessage: SystemMessage,
  messages: Array<BaseMessage>,
  catalog: string
): { readonly systemMessage: SystemMessage; readonly messages: Array<BaseMessage> } => {
  const [first, ...rest] = withCatalog(
    systemMessage.text === "" ? messages : [systemMessage, ...messages],
    catalog,
    system
  )
  return catalog !== "" && SystemMessage.isInstance(first)
    ? { systemMessage: first, messages: rest }
    : { systemMessage, messages }
}

/** Of LangChain's packages, only Anthropic's sends an image in a tool's result as an image. */
export const withinAllowance = (
  messages: ReadonlyArray<BaseMessage>,
  provider: string | undefined,
  images: boolean = provider === undefined || /^(?:anthropic|claude)/.test(provider)
): Array<BaseMessage> => {
  const isAllowed = imageAllowance(provider ?? "")
  const fit = (message: BaseMessage): BaseMessage => {
    if (!ToolMessage.isInstance(message) || message.name !== READ_RESOURCE) return message
    const { content, tool_call_id, text } = message
    const image = Predicate.isString(content) ? undefined : content.find(({ type }) => type === "image")
    if (image === undefined || (images && isAllowed(`${image.mimeType}`, `${image.data}`.length))) return message
    return new ToolMessage({ name: READ_RESOURCE, tool_call_id, status: "success", content: withoutImage(text) })
  }
  return messages.toReversed().map(fit).reverse()
}
