// One loopback server that speaks four providers' APIs, plays a script of tool calls, and refuses with 400 what each
// provider is documented to refuse.
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { onTestFinished } from "vitest"
import type { Call } from "../contract.js"

/** A request, in no provider's terms. */
export type Sent = {
  system: Array<{ text: string; isCached?: boolean }>
  tools: Array<{ name: string; schema; strict?: boolean }>
  results: Array<string>
  images: Array<{ type: string; data: string }>
  body
}

const refuse = (reason: string): never => {
  throw new Error(reason)
}

const each = (schema, visit) => {
  visit(schema)
  const inner = [...Object.values(schema.properties ?? {}), ...(schema.anyOf ?? []), ...[schema.items ?? []].flat()]
  for (const child of inner) each(child, visit)
}

const onlyKeys = (schema, known: string) => {
  for (const key of Object.keys(schema)) if (!known.split(" ").includes(key)) refuse(`Unknown name "${key}"`)
}

const COMMON = "type description title enum properties required items anyOf pattern format"
const BOUNDS = "minimum maximum minItems maxItems minLength maxLength"

/** OpenAI's rules for strict mode. */
export const checkStrict = (root) => {
  if (root.type !== "object") refuse("The root must be an object")
  each(root, (schema) => {
    onlyKeys(schema, `${COMMON} ${BOUNDS} additionalProperties const exclusiveMinimum exclusiveMaximum multipleOf`)
    if (schema.type === undefined && schema.anyOf === undefined) refuse("A schema must have a type")
    if (schema.type === "array" && schema.items === undefined) refuse("An array schema is missing items")
    if (/\(\?<?[=!]/.test(schema.pattern ?? "")) refuse("Regex lookaround is not supported")
    if (schema.type !== "object") return
    if (schema.additionalProperties !== false) refuse("additionalProperties must be false")
    for (const key of Object.keys(schema.properties))
      if (!schema.required?.includes(key)) refuse(`${key} must be required`)
  })
}

/** Gemini's `parameters`, a part of OpenAPI. */
export const checkOpenApi = (root) =>
  each(root, (schema) => {
    onlyKeys(schema, `${COMMON} ${BOUNDS} nullable default`)
    if (Array.isArray(schema.type)) refuse("Proto field is not repeating, cannot start list")
    if (schema.enum?.some((value) => typeof value !== "string")) refuse("An enum must hold strings")
    if (schema.type === "array" && schema.items === undefined) refuse("items: missing field")
    if (schema.type === "object" && Object.keys(schema.properties ?? {}).length === 0)
      refuse("properties: should be non-empty for OBJECT type")
  })

const parts = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []))
const textOf = (content) =>
  parts(content)
    .map(({ text = "" }) => text)
    .join("")
const fromUrl = (url: string) => ({ type: /^data:([^;]+)/.exec(url)[1], data: url.slice(url.indexOf(",") + 1) })
const isSystem = ({ role }) => role === "system" || role === "developer"

const usage = { input_tokens: 1, output_tokens: 1 }

const apis = {
  "chat/completions": {
    read: ({ messages, tools = [] }) => {
      // As a chat template on vLLM does.
      if (messages.slice(1).some(isSystem)) refuse("System message must be at the beginning.")
      const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content)
      if (results.flatMap(parts).some(({ type }) => type !== "text")) refuse("A tool message holds only text")
      return {
        system: messages.filter(isSystem).map(({ content }) => ({ text: textOf(content) })),
        tools: tools.map(({ function: { name, parameters, strict } }) => ({ name, schema: parameters, strict })),
        results: results.map(textOf),
        images: []
      }
    },
    reply: (call) => {
      const calls = call && [{ index: 0, id: call.id, type: "function", function: call.function }]
      const message = { role: "assistant", content: call ? null : "Done.", tool_calls: calls }
      const choice = { index: 0, finish_reason: call ? "tool_calls" : "stop" }
      const head = { id: crypto.randomUUID(), created: 1, model: "m" }
      return {
        whole: { ...head, object: "chat.completion", choices: [{ ...choice, message }] },
        events: [{ ...head, object: "chat.completion.chunk", choices: [{ ...choice, delta: message }] }]
      }
    }
  },

  responses: {
    read: ({ input, tools = [] }) => {
      const results = input.filter(({ type }) => type === "function_call_output").map(({ output }) => output)
      return {
        system: input.filter(isSystem).map(({ content }) => ({ text: textOf(content) })),
        // Unless it is told not to, the service makes a schema strict itself, and every argument with it required.
        tools: tools.map(({ name, parameters, strict }) => ({ name, schema: parameters, strict: strict ?? true })),
        results: results.map(textOf),
        images: results.flatMap(parts).flatMap(({ image_url }) => (image_url ? [fromUrl(image_url)] : []))
      }
    },
    reply: (call) => {
      const text = { type: "output_text", text: "Done.", annotations: [], logprobs: [] }
      const item = call
        ? { type: "function_call", id: `fc_${call.id}`, call_id: call.id, status: "completed", ...call.function }
        : { type: "message", id: "msg_1", role: "assistant", status: "completed", content: [text] }
      const details = { input_tokens_details: { cached_tokens: 0 }, output_tokens_details: { reasoning_tokens: 0 } }
      const whole = {
        ...{ id: `resp_${crypto.randomUUID()}`, object: "response", created_at: 1, model: "m", status: "completed" },
        ...{ error: null, incomplete_details: null, instructions: null, metadata: {}, temperature: 1, top_p: 1 },
        ...{ parallel_tool_calls: true, tool_choice: "auto", tools: [], output: [item] },
        usage: { ...usage, total_tokens: 2, ...details }
      }
      const events = [
        { type: "response.created", response: whole },
        { type: "response.output_item.added", output_index: 0, item },
        ...(call ? [] : [{ type: "response.output_text.delta", item_id: item.id, delta: text.text }]),
        { type: "response.output_item.done", output_index: 0, item },
        { type: "response.completed", response: whole }
      ]
      return { whole, events }
    }
  },

  messages: {
    read: ({ system, messages, tools = [] }) => {
      const blocks = messages.flatMap(({ content }) => parts(content))
      const results = blocks.filter(({ type }) => type === "tool_result").map(({ content }) => content)
      const images = results
        .flatMap(parts)
        .flatMap(({ source }) => (source ? [{ type: source.media_type, data: source.data }] : []))
      for (const { type, data } of images) {
        const bytes = Buffer.from(data, "base64")
        if (data.length > 5 * 2 ** 20) refuse("The image exceeds 5 MB")
        if (type === "image/png" && Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) > 8000)
          refuse("An image dimension exceeds 8000 pixels")
      }
      for (const { input_schema } of tools)
        if (input_schema.type !== "object" || input_schema.anyOf) refuse("input_schema must be a plain object")
      return {
        system: parts(system).map(({ text, cache_control }) => ({ text, isCached: Boolean(cache_control) })),
        tools: tools.map(({ name, input_schema }) => ({ name, schema: input_schema })),
        results: results.map(textOf),
        images
      }
    },
    reply: (call) => {
      const block = call
        ? { type: "tool_use", id: call.id, name: call.name, input: call.input }
        : { type: "text", text: "Done.", citations: [] }
      const stop = { stop_reason: call ? "tool_use" : "end_turn", stop_sequence: null }
      const counts = { cache_creation: null, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 }
      const message = {
        ...{ id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", model: "claude-sonnet-4-5" },
        usage: { ...usage, ...counts, server_tool_use: null, service_tier: "standard", inference_geo: null }
      }
      const delta = call
        ? { type: "input_json_delta", partial_json: call.function.arguments }
        : { type: "text_delta", text: "Done." }
      const events = [
        { type: "message_start", message: { ...message, content: [] } },
        {
          type: "content_block_start",
          index: 0,
          content_block: { ...block, ...(call ? { input: {} } : { text: "" }) }
        },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: stop, usage },
        { type: "message_stop" }
      ]
      return { whole: { ...message, ...stop, content: [block] }, events }
    }
  },

  enerateContent: {
    read: ({ systemInstruction, contents, tools = [] }) => {
      const declarations = tools.flatMap(({ functionDeclarations }) => functionDeclarations)
      for (const { name, parameters } of declarations) {
        if (!/^[a-zA-Z_]/.test(name)) refuse("A function name must start with a letter or an underscore")
        if (parameters) checkOpenApi(parameters)
      }
      const all = contents.flatMap(({ parts }) => parts)
      const responses = all.flatMap(({ functionResponse }) => functionResponse ?? [])
      const images = [...all, ...responses.flatMap(({ parts = [] }) => parts)].flatMap(({ inlineData }) =>
        inlineData ? [{ type: inlineData.mimeType, data: inlineData.data }] : []
      )
      if (images.some(({ type }) => type === "image/gif")) refuse("Unsupported MIME type: image/gif")
      const told = ({ content, result, error }) => content ?? result ?? error?.details ?? error
      return {
        system: systemInstruction?.parts ?? [],
        tools: declarations.map(({ name, parameters, parametersJsonSchema }) => ({
          name,
          schema: parameters ?? parametersJsonSchema ?? {}
        })),
        results: responses.map(({ response }) => textOf(told(response))),
        images
      }
    },
    reply: (call) => {
      const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: "Done." }
      const whole = {
        candidates: [{ index: 0, content: { role: "model", parts: [part] }, finishReason: "STOP" }],
        usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 }
      }
      return { whole, events: [whole] }
    }
  }
}

/** A model gives every required argument, so it must be able to give `null` for those that it has no use for. */
const asAModelWould = (input, { required = [], properties }) => {
  const unused = required.filter((key) => !(key in input))
  for (const key of unused)
    if (!properties[key].nullable && !properties[key].anyOf?.some(({ type }) => type === "null"))
      refuse(`The model has no way to leave out ${key}`)
  return { ...Object.fromEntries(unused.map((key) => [key, null])), ...input }
}

/** Makes each call of the script in turn, and then says "Done.". */
export const providerServer = async (script: Array<Call>) => {
  const sent: Array<Sent> = []
  const answer = (path: string, body) => {
    const api = Object.entries(apis).find(([ending]) => path.endsWith(ending))[1]
    const request: Sent = { ...api.read(body), body }
    for (const { name, schema, strict } of request.tools) {
      if (!/^[\w-]{1,64}$/.test(name)) refuse(`Invalid tool name ${name}`)
      if (strict) checkStrict(schema)
    }
    const [name, given] = script[sent.length] ?? []
    sent.push(request)
    if (name === undefined) return api.reply(undefined)
    const offered = request.tools.find((tool) => tool.name === name) ?? refuse(`${name} was not offered`)
    const input = asAModelWould(given, offered.schema)
    return api.reply({ id: `call_${sent.length}`, name, input, function: { name, arguments: JSON.stringify(input) } })
  }
  const server = createServer(async (request, response) => {
    const [body, path] = [await json(request), request.url.split("?")[0]]
    const send = (status, type, text) => response.writeHead(status, { "content-type": type }).end(text)
    try {
      const { whole, events } = answer(path, body)
      if (!body.stream && !path.includes(":stream")) return send(200, "application/json", JSON.stringify(whole))
      const lines = events.map(
        (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`
      )
      send(200, "text/event-stream", lines.join(""))
    } catch ({ message }) {
      send(
        400,
        "application/json",
        JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } })
      )
    }
  })
  await new Promise((resolve, reject) => server.once("error", reject).listen(0, "127.0.0.1", resolve))
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return { url: `http://127.0.0.1:${server.address().port}`, sent }
}
