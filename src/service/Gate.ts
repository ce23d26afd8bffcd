/**
 * The gate: the one way from a tool's name to its handler, through the policy, the approver and the audit log. The
 * order of its checks is the security property.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { sha256 } from "../internal/digest.js"
import { describeCause } from "../internal/problems.js"
import type { Subject } from "../security/approval.js"
import { levelOf, type Rule, ruleFor } from "../security/Policy.js"
import { exceedsBytes, type Limits } from "../skill/Limits.js"
import { prepareCall } from "../skill/parameters.js"
import {
  type Identity,
  isOpenTo,
  isSameSkill,
  permittedTools,
  qualifiedNameOf,
  type SkillDefinition
} from "../skill/Skill.js"
import { fitForModel, type GetError, LimitExceeded } from "../skill/SkillError.js"
import { type CallContext, type PreparedCall, type SkillFiles, scriptsRunBy, type Tool } from "../skill/Tool.js"
import {
  type ApprovalDenied,
  type ApprovalError,
  type ApprovalRequest,
  InvalidToolInput,
  ToolBlocked,
  ToolFailed,
  ToolNotFound,
  UnsecuredRawSkill
} from "../skill/ToolError.js"
import { type Catalog, findEntry } from "./Catalog.js"
import { UNRECORDED } from "./decisions.js"
import type { Entry } from "./Entry.js"
import { hostToolsOf, stillAsksFor } from "./HostTools.js"
import { makeManifest } from "./Manifest.js"
import { pinOf, stamp } from "./providerCalls.js"
import { callProvider, getErrorTags } from "./Registration.js"
import { define, type Read, resolve, subjectOf } from "./reads.js"
import { reachOf, type Scripts, scriptsOf } from "./scripts.js"

/** Why the gate refuses a call before anyone is asked. */
export type Refusal = GetError | UnsecuredRawSkill | ToolNotFound | ToolBlocked | InvalidToolInput

/** How a call to a tool can fail. Only after `ToolFailed` has anything run. */
export type CallToolError = Refusal | ApprovalError | ToolFailed

export interface Call {
  readonly read: Read
  /** The catalog as it is by now. */
  readonly current: Effect.Effect<Catalog>
  /** Whether the host named the call, and so will tie its own question to it. */
  readonly hasOwnId: boolean
  readonly limits: Limits
  readonly context: CallContext
  readonly skill: string
  readonly tool: string
  readonly input: unknown
  readonly shown: Identity | undefined
}

interface Admitted {
  readonly entry: Entry
  /** The tool is the host's, and not the skill's own. */
  readonly isHosts: boolean
  readonly decision: Pick<Subject, "skill" | "tool" | "input">
  readonly prepared: PreparedCall
  /** What a person must approve first, if anything. */
  readonly question: Subject | undefined
  /** What the handler reads. */
  readonly files: SkillFiles
}

const REPLACED = "the skill has been released, shadowed or changed since its tools were shown"

/** The arguments as JSON text: a copy that cannot change between approval and running. */
const toJson = ({ skill, tool, input, limits }: Call): Effect.Effect<string, InvalidToolInput | LimitExceeded> =>
  Effect.try({
    try: () => JSON.stringify(input ?? {}) ?? "null",
    catch: () => new InvalidToolInput({ skill, tool, reason: "they are not JSON" })
  }).pipe(
    Effect.filterOrFail(
      (json) => !exceedsBytes(json, limits.toolInputBytes),
      () => new LimitExceeded({ subject: "The input", limit: "toolInputBytes", maximum: limits.toolInputBytes })
    )
  )

/** A winner's own name, or a loser's qualified one, for any name that leads to it. */
const usualNameOf = (catalog: Catalog, name: string): string => {
  const entry = findEntry(catalog, name)
  if (entry === undefined) return name
  return findEntry(catalog, entry.name) === entry ? entry.name : (qualifiedNameOf(entry.descriptor) ?? name)
}

/** A skill's own tool or one that it gets from the host, with its rule. */
const findTool = Effect.fnUntraced(function* (
  { read, tool }: Call,
  entry: Entry,
  definition: SkillDefinition
): Effect.fn.Return<{ readonly implementation: Tool; readonly rule: Rule; readonly isHosts: boolean }, Refusal> {
  const { provider, locator, candidate, name: skill } = entry
  const { tools } = provider.members
  const hosts = hostToolsOf(read.catalog.toolset, entry, definition)
  const ofHost = hosts.find(({ summary }) => summary.name === tool)
  const notFound = new ToolNotFound({
    skill,
    tool: tool.slice(0, 80),
    available: permittedTools({
      ...definition,
      tools: [...definition.tools, ...hosts.map(({ summary }) => summary)]
    }).map(({ name }) => name)
  })
  if (ofHost === undefined && !definition.tools.some(({ name }) => name === tool)) return yield* notFound
  const rule = ofHost?.rule ?? ruleFor(candidate, definition.category, tool)
  if (rule === "BLOCKED") return yield* new ToolBlocked({ skill, tool, reason: "the host's policy blocks this tool" })
  if (ofHost !== undefined) return { implementation: ofHost.tool, rule, isHosts: true }
  if (tools === undefined) return yield* notFound
  const implementation = yield* callProvider(provider, getErrorTags, () =>
    Effect.map(tools(locator), (all) => all.find(({ name }) => name === tool))
  ).pipe(Effect.mapError((failure) => stamp(failure, definition)))
  return implementation ? { implementation, rule, isHosts: false } : yield* notFound
})

const admit = Effect.fnUntraced(function* (call: Call, given: string): Effect.fn.Return<Admitted, Refusal> {
  const { read, tool } = call
  const entry = yield* resolve(read, call.skill)
  const skill = entry.descriptor.name
  const blocked = (reason: string): ToolBlocked => new ToolBlocked({ skill, tool, reason })
  if (findEntry(read.catalog, skill) !== entry || !isSameSkill(call.shown ?? entry.descriptor, entry.descriptor))
    return yield* blocked(REPLACED)

  const definition = yield* define(read, entry)
  if (definition.withheld)
    return yield* definition.load === "BLOCKED"
      ? blocked("the host has blocked the skill")
      : new UnsecuredRawSkill({ skills: [skill] })
  const { rule, implementation, isHosts } = yield* findTool(call, entry, definition)
  const { prepared, json } = yield* prepareCall(implementation, given).pipe(
    Effect.catchAllCause((cause) => new InvalidToolInput({ skill, tool, reason: describeCause(cause) }))
  )
  const runs = scriptsRunBy(implementation, prepared.params)
  // A policy may tell skills apart by this argument, so no alias or other spelling is let past it.
  if (runs !== undefined && typeof rule === "function") {
    const usual = usualNameOf(read.catalog, runs)
    if (usual !== runs && (yield* reachOf(call.context, runs)) !== "missing")
      return yield* new InvalidToolInput({ skill, tool, reason: `the skill must be given as "${usual}"` })
  }
  const level = yield* levelOf(rule, prepared.params, call.context)
  if (level === "BLOCKED") return yield* blocked("the host's policy blocks it with these arguments")
  const scripts: Scripts =
    runs === undefined ? { files: call.context.files } : yield* scriptsOf(read, call.context, runs, level !== "SAFE")
  const { files, consent } = scripts
  const decision = { skill, tool, input: JSON.parse(json) }
  const admitted = { entry, prepared, decision, files, isHosts }
  if (level === "SAFE")
    return {
      ...admitted,
      question: consent && !read.decisions.hasConsent(consent, call.context) ? consent : undefined
    }
  // One question does for both: the arguments name the skill whose scripts would run, and the digest covers it.
  const own = (yield* pinOf(entry)) ?? (yield* makeManifest(entry, definition))
  const digest = scripts.digest === undefined ? own.digest : sha256(own.digest + scripts.digest)
  return {
    ...admitted,
    question: { ...subjectOf(definition, digest), ...decision, instance: entry.descriptor.instance }
  }
})

const auditRefusal = <A, E extends Error>(
  call: Call,
  input: () => unknown,
  check: Effect.Effect<A, E>
): Effect.Effect<A, E> =>
  Effect.tapError(check, ({ message }) =>
    call.read.decisions.audit(
      { skill: call.skill, tool: call.tool, input: input(), decision: "blocked", reason: message },
      call.context
    )
  )

const admitAndAudit = (call: Call): Effect.Effect<Admitted, Refusal> =>
  Effect.flatMap(
    auditRefusal(call, () => undefined, toJson(call)),
    (json) => auditRefusal(call, () => JSON.parse(json), admit(call, json))
  )

/** A host that never stops registering would otherwise hold a call for ever. */
const MAX_LOOKS = 16

/**
 * A person or an audit log may take minutes, so the skill is looked up once more. `next` follows with no pause in
 * which the host could release or shadow it.
 */
const ifStillCurrent = Effect.fnUntraced(function* <A, E>(
  call: Call,
  { entry, decision, isHosts }: Admitted,
  next: Effect.Effect<A, E>
): Effect.fn.Return<A, E | ToolBlocked> {
  const { cache, invoker } = call.read
  const refuse = (reason: string): Effect.Effect<never, ToolBlocked> =>
    auditRefusal(call, () => decision.input, new ToolBlocked({ skill: decision.skill, tool: call.tool, reason }))
  for (let looks = 0; looks < MAX_LOOKS; looks++) {
    const before = yield* cache.registrations
    if (before === undefined) return yield* refuse("its service has closed")
    const catalog = yield* Effect.exit(call.current)
    // A fiber is also paused after so many steps. This starts the count anew.
    yield* Effect.yieldNow()
    if ((yield* cache.registrations) !== before) continue
    const now = findEntry(yield* catalog, decision.skill)
    const isPermitted =
      now?.provider === entry.provider &&
      now.locator === entry.locator &&
      isOpenTo(now.descriptor, invoker) &&
      (isHosts
        ? stillAsksFor(now.descriptor, call.tool)
        : permittedTools(now.descriptor).some(({ name }) => name === call.tool))
    return yield* isPermitted ? next : refuse(REPLACED)
  }
  return yield* refuse("the skills keep changing")
})

/** A handler runs with the services that its skill was added under. Its reads still ask the caller's approver. */
const asCaller = (files: SkillFiles): Effect.Effect<SkillFiles> =>
  Effect.map(Effect.context<never>(), (caller) => {
    const read = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
      Effect.mapInputContext(effect, () => caller)
    return {
      get: (name) => read(files.get(name)),
      listResources: (name) => read(files.listResources(name)),
      readResource: (name, path) => read(files.readResource(name, path))
    }
  })

const run = (
  { tool, context }: Call,
  { prepared, files: given, decision: { skill } }: Admitted
): Effect.Effect<unknown, ToolFailed> =>
  Effect.catchAllCause(
    Effect.flatMap(asCaller(given), (files) => prepared.run({ ...context, files })),
    (cause) => {
      const failed = (reason: string): ToolFailed => new ToolFailed({ skill, tool, reason, cause: Cause.squash(cause) })
      if (Cause.isFailure(cause)) return failed(describeCause(Cause.map(cause, fitForModel)))
      // A defect's text was not written for a model, and may hold secrets.
      return Effect.zipRight(
        Effect.logError(`The tool "${tool}" of skill "${skill}" died`, cause),
        failed("the tool had an internal error.")
      )
    }
  )

/** The one way from a name to a handler. */
export const callTool = Effect.fnUntraced(function* (call: Call): Effect.fn.Return<unknown, CallToolError> {
  const { context } = call
  const { decisions, terms } = call.read
  const admitted = yield* admitAndAudit(call)
  const { decision, question } = admitted
  const seek = question?.action === "run" ? decisions.seekConsent : decisions.seekApproval
  if (question !== undefined) yield* seek(question, context, ifStillCurrent(call, admitted, Effect.void), terms.grant)
  if (question?.tool === undefined && !(yield* decisions.audit({ ...decision, decision: "allowed" }, context)))
    return yield* new ToolBlocked({ skill: decision.skill, tool: call.tool, reason: UNRECORDED })
  return yield* ifStillCurrent(call, admitted, run(call, admitted))
})

/** Goes through the gate as far as a pending request, and never runs anything. */
export const requestApproval = Effect.fnUntraced(function* (
  call: Call
): Effect.fn.Return<ApprovalRequest | undefined, Refusal | ApprovalDenied> {
  const { decisions } = call.read
  const { question } = yield* admitAndAudit(call)
  if (question === undefined) return undefined
  const verdict = yield* decisions.defer(question, call.context, !call.hasOwnId)
  yield* Effect.catchTag(decisions.enforce(verdict, call.context), "ApprovalPending", () => Effect.void)
  return verdict.request
})
