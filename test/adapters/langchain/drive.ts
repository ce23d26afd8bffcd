import { BaseChatModel } from "@langchain/core/language_models/chat_models"
import { AIMessage } from "@langchain/core/messages"
import { createAgent } from "langchain"
import { skillsMiddleware } from "../../../src/adapters/langchain/index.js"
import { type Drive, player } from "../contract.js"

export class ScriptedModel extends BaseChatModel {
  constructor(
    readonly next,
    readonly tools = []
  ) {
    super({})
  }
  _llmType() {
    return "scripted"
  }
  bindTools(tools) {
    return new ScriptedModel(this.next, tools)
  }
  async _generate(messages) {
    const of = (type) => messages.filter((message) => message.type === type)
    const calls = await this.next({
      system: of("system")[0]?.text,
      tools: this.tools.map(({ name }) => name),
      user: of("human").map(({ text }) => text),
      results: of("tool").map(({ content }) => content)
    })
    const tool_calls = calls.map(({ id, name, input }) => ({ id, name, args: input }))
    return { generations: [{ text: "", message: new AIMessage({ content: "Done.", tool_calls }) }] }
  }
}

export const agentOf = (skills, script, options = {}, tools = []) => {
  const { seen, next } = player(script)
  const middleware = [skillsMiddleware(skills, options)]
  return { seen, agent: createAgent({ model: new ScriptedModel(next), systemPrompt: "Be brief.", tools, middleware }) }
}

export const drive: Drive = async (skills, script, prompt = "Hi", options = {}) => {
  const { agent, seen } = agentOf(skills, script, options)
  await agent.invoke({ messages: prompt })
  return seen
}
