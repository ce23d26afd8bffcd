import { convertArrayToReadableStream } from "ai/test"
import { type Drive, player } from "../contract.js"
import { sdk6 } from "./sdks.js"

const usage = { inputTokens: {}, outputTokens: {} }

const scriptedFor =
  ({ Mock }) =>
  (script, prefix?, provider = {}) => {
    const { seen, next } = player(script, prefix)
    const doGenerate = async ({ prompt, tools = [] }) => {
      const of = (role) => prompt.filter((message) => message.role === role).flatMap(({ content }) => content)
      const calls = await next({
        system: of("system").join("\n"),
        tools: tools.map(({ name }) => name),
        user: of("user").map(({ text }) => text),
        results: of("tool").map(({ output }) => output.value ?? output.type)
      })
      const content = calls.map(({ id, name, input }) => ({
        type: "tool-call",
        toolCallId: id,
        toolName: name,
        input: JSON.stringify(input)
      }))
      return { content, usage, warnings: [], finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop" } }
    }
    const doStream = async (request) => {
      const { content, finishReason } = await doGenerate(request)
      return { stream: convertArrayToReadableStream([...content, { type: "finish", finishReason, usage }]) }
    }
    return { seen, model: new Mock({ ...provider, doGenerate, doStream }) }
  }

/** A scripted model and a whole run, under one version of the SDK. */
export const under = (sdk) => {
  const [scripted, stopWhen] = [scriptedFor(sdk), sdk.stepCountIs(10)]
  const drive: Drive = async (skills, script, prompt = "Hi", options = {}) => {
    const { model, seen } = scripted(script)
    const settings = await sdk.withSkills(skills, options)
    await sdk.generateText({ model, [sdk.system]: "Be brief.", prompt, stopWhen, ...settings })
    return seen
  }
  return { scripted, stopWhen, drive }
}

export const { scripted, stopWhen, drive } = under(sdk6)
