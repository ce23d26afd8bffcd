import { generateText, stepCountIs } from "ai"
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test"
import { withSkills } from "../../../src/adapters/ai-sdk/index.js"
import { type Drive, player } from "../contract.js"

const usage = { inputTokens: {}, outputTokens: {} }
export const stopWhen = stepCountIs(10)

export const scripted = (script, prefix?) => {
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
  return { seen, model: new MockLanguageModelV3({ doGenerate, doStream }) }
}

export const drive: Drive = async (skills, script, prompt = "Hi", options = {}) => {
  const { model, seen } = scripted(script)
  await generateText({ model, system: "Be brief.", prompt, stopWhen, ...(await withSkills(skills, options)) })
  return seen
}
