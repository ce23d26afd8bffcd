/**
 * The SDK's server, on any transport: skills as prompts, and the handler of each method.
 * @module
 */

import {
  CLIENT_CAPABILITIES_META_KEY,
  type GetPromptResult,
  type ListPromptsResult,
  type ProtocolError,
  type Result,
  Server,
  type ServerContext
} from "@modelcontextprotocol/server"
import {
  RESOURCES_DIRECTORY_READ_METHOD,
  SKILLS_EXTENSION_ID,
  SKILLS_GET_METHOD,
  SKILLS_LIST_METHOD
} from "@modelcontextprotocol/server/ext/skills"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { type Access, makeAccess } from "../../agent/Access.js"
import { oneLine } from "../../agent/markup.js"
import { loadedIn, type Memory } from "../../agent/tools/index.js"
import { loadSkill } from "../../agent/tools/load.js"
import type { ApprovalStore } from "../../security/ApprovalStore.js"
import { SkillService } from "../../service/SkillService.js"
import type { Arrivals } from "./Arrivals.js"
import { type Person, withApproval } from "./approval.js"
import { concealFailure, concealResult } from "./conceal.js"
import { getSkill, listResources, listSkills, readDirectory, readResource } from "./extension.js"
import type { Loads } from "./Loads.js"
import type { ServerOptions } from "./Options.js"
import { pageAfter, toProtocolError } from "./protocol.js"
import type { Runner } from "./Runner.js"
import { callTool, listCoreTools, listTools } from "./tools.js"

const ARGUMENTS = "arguments"

/** `prompts/list`: the skills that a person may invoke. */
export const listPrompts = Effect.fnUntraced(function* (
  access: Access,
  cursor: string | undefined
): Effect.fn.Return<ListPromptsResult, Error> {
  const { items, next } = yield* pageAfter(yield* access.list("user"), cursor)
  const prompts = items.map(({ name, description, argumentHint = "What to use the skill for." }) => ({
    name,
    description: oneLine(description),
    arguments: [{ name: ARGUMENTS, description: oneLine(argumentHint), required: false }]
  }))
  return { prompts, ...next }
})

/** `prompts/get`: the skill, then the person's own words. It is whole, since a model may not be let to ask for more. */
export const getPrompt = Effect.fnUntraced(function* (
  access: Access,
  memory: Memory,
  name: string,
  given: Readonly<Record<string, string>> | undefined
): Effect.fn.Return<GetPromptResult, Error> {
  const words = given?.[ARGUMENTS]?.trim()
  const unpaged = { ...access, pageSize: Number.MAX_SAFE_INTEGER }
  const load = yield* loadSkill(unpaged, { name, invoker: "user", arguments: words, loaded: yield* loadedIn(memory) })
  const texts = [typeof load === "string" ? load : memory.record(load), ...(words ? [words] : [])]
  return { messages: texts.map((text) => ({ role: "user", content: { type: "text", text } })) }
})

/** One client over stdio, or one request over HTTP. */
export interface Serving {
  readonly runner: Runner
  readonly arrivals: Arrivals
  readonly loads: Loads
  /** The skills, with whatever approver, store and audit log are their own. */
  readonly context: Context.Context<SkillService>
  readonly options: ServerOptions
  readonly instructions: string | undefined
  /** Only over HTTP, where the client may be on another machine. */
  readonly howToFetch?: Access["howToFetch"]
}

const cursor = Schema.optional(Schema.String)
const ListParams = { params: Schema.standardSchemaV1(Schema.Struct({ cursor })) }
const GetParams = { params: Schema.standardSchemaV1(Schema.Struct({ uri: Schema.String })) }
const DirectoryParams = { params: Schema.standardSchemaV1(Schema.Struct({ uri: Schema.String, cursor })) }

/** Any file may change at any time, and another caller may be served other skills. The SDK says so of its own methods. */
const UNCACHED = { ttlMs: 0, cacheScope: "private" }

const ONE_WAY =
  "This client cannot be asked: over HTTP that takes protocol 2026-07-28 or later. Connect over stdio, or update it."
const NO_FORMS = "This client cannot be asked, since it does not support elicitation. Use one that does."

/** A client that names no mode of elicitation has forms. */
const showsForms = (capabilities: unknown): boolean =>
  Predicate.hasProperty(capabilities, "elicitation") &&
  Predicate.isRecord(capabilities.elicitation) &&
  (capabilities.elicitation.form !== undefined || capabilities.elicitation.url === undefined)

/**
 * The SDK's server, with every method. The extension's are set by hand, since its `SkillsExtension` can neither page
 * `resources/list` nor ask for approval in `resources/read`.
 */
export const makeServer = (serving: Serving, era: "legacy" | "modern"): Server => {
  const { runner, arrivals, loads, context, options, instructions, howToFetch } = serving
  const access: Access = { ...makeAccess(Context.get(context, SkillService), options), howToFetch }
  const memory = loads.memoryOf(access)
  const isRemote = howToFetch !== undefined
  const isOneWay = era === "legacy" && isRemote
  const changing = { listChanged: !isOneWay }
  const server = new Server(options.info ?? { name: "effect-skills", version: "0" }, {
    ...(instructions !== undefined && { instructions }),
    capabilities: {
      tools: changing,
      prompts: changing,
      resources: changing,
      extensions: { [SKILLS_EXTENSION_ID]: { directoryRead: true } }
    }
  })

  const personOf = ({ mcpReq }: ServerContext): Person => {
    const envelope: Readonly<Record<string, unknown>> = mcpReq.envelope ?? {}
    const capabilities = era === "modern" ? envelope[CLIENT_CAPABILITIES_META_KEY] : server.getClientCapabilities()
    return {
      unreachable: isOneWay ? ONE_WAY : showsForms(capabilities) ? undefined : NO_FORMS,
      answering: mcpReq.requestState(),
      responses: mcpReq.inputResponses
    }
  }
  const report = (failure: Error): Effect.Effect<never, ProtocolError> =>
    isRemote ? concealFailure(access, toProtocolError(failure)) : Effect.fail(toProtocolError(failure))
  const answer = <A>({ mcpReq }: ServerContext, effect: Effect.Effect<A, Error, ApprovalStore>): Promise<A> =>
    runner.run(Effect.provide(Effect.catchAll(effect, report), context), mcpReq.signal)
  const answerUncached = async (request: ServerContext, effect: Effect.Effect<Result, Error>): Promise<Result> => ({
    ...(await answer(request, effect)),
    ...(era === "modern" && UNCACHED)
  })

  server.setRequestHandler("tools/list", ({ params }, request) =>
    answer(
      request,
      Effect.flatMap(arrivals.hasStarted(access.skills, isOneWay), (hasStarted) =>
        hasStarted || params?.cursor !== undefined
          ? listTools(access, memory, params?.cursor)
          : Effect.succeed(listCoreTools(access))
      )
    )
  )
  server.setRequestHandler("tools/call", ({ params }, request) => {
    const call = callTool(access, memory, personOf(request), params.name, params.arguments)
    return answer(
      request,
      isRemote ? Effect.flatMap(call, (result) => concealResult(access, params.name, result)) : call
    )
  })
  server.setRequestHandler("prompts/list", ({ params }, request) =>
    answer(request, listPrompts(access, params?.cursor))
  )
  server.setRequestHandler("prompts/get", ({ params }, request) =>
    answer(request, withApproval(personOf(request), "load", getPrompt(access, memory, params.name, params.arguments)))
  )
  server.setRequestHandler("resources/list", ({ params }, request) =>
    answer(request, listResources(access, params?.cursor))
  )
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }))
  server.setRequestHandler("resources/read", ({ params }, request) =>
    answer(request, withApproval(personOf(request), "load", readResource(access, params.uri)))
  )
  server.setRequestHandler(SKILLS_LIST_METHOD, ListParams, ({ cursor }, request) =>
    answerUncached(request, listSkills(access, cursor))
  )
  server.setRequestHandler(SKILLS_GET_METHOD, GetParams, ({ uri }, request) =>
    answerUncached(request, getSkill(access, uri))
  )
  server.setRequestHandler(RESOURCES_DIRECTORY_READ_METHOD, DirectoryParams, ({ uri, cursor }, request) =>
    answerUncached(request, readDirectory(access, uri, cursor))
  )
  return server
}
