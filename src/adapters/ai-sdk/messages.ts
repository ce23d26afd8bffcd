/**
 * The AI SDK's messages and tool outputs, to and from a conversation's.
 * @module
 */
import type { ModelMessage, ToolResultPart } from "ai"
import { type ToolResult, textOf } from "../../agent/AgentTool.js"
import { READ_RESOURCE } from "../../skill/Tool.js"
import type { Dialect } from "../steps.js"

export const dialect: Dialect<ModelMessage> = {
  user: (text) => ({ role: "user", content: text }),
  read: ({ role, content }) => {
    if (role === "user")
      return typeof content === "string"
        ? [{ role, text: content }]
        : content.flatMap((part) => (part.type === "text" ? [{ role, text: part.text }] : []))
    if (role !== "tool") return []
    return content.flatMap((part) =>
      part.type === "tool-result" && part.output.type === "text"
        ? [{ role, tool: part.toolName, text: part.output.value }]
        : []
    )
  }
}

/** Plain text is a string, so that it survives a trip through UI messages as text. */
export type Output = string | ToolResult

// A pending request's id is enough to grant it, and outputs reach the browser, so it is left out.
export const toOutput = ({ content, isError }: ToolResult): Output =>
  isError || content.some(({ type }) => type === "image") ? { content, isError } : textOf({ content, isError })

export const toModelOutput = ({ output }: { readonly output: Output }): ToolResultPart["output"] => {
  if (typeof output === "string") return { type: "text", value: output }
  if (output.isError) return { type: "error-text", value: textOf(output) }
  return {
    type: "content",
    value: output.content.map((part) =>
      part.type === "text" ? part : { type: "image-data", data: part.data, mediaType: part.mimeType }
    )
  }
}

/** Version 7 calls an image a file, and logs a warning at each step for the form that version 6 needs. */
export const withImagesAsFiles = (message: ModelMessage): ModelMessage => {
  if (message.role !== "tool") return message
  const content = message.content.map((part) => {
    if (part.type !== "tool-result" || part.toolName !== READ_RESOURCE || part.output.type !== "content") return part
    const value = part.output.value.map((each) =>
      each.type === "image-data"
        ? { type: "file", mediaType: each.mediaType, data: { type: "data", data: each.data } }
        : each
    )
    // This is compiled against the types of version 6.
    return { ...part, output: { ...part.output, value } } as ToolResultPart
  })
  return { ...message, content }
}
