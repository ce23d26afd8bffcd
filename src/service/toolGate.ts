import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { deferApproval, type Subject } from "../security/approval.js"
import { levelOf, ruleFor } from "../security/Policy.js"
import type { CallContext, SkillFiles } from "../skill/CallContext.js"
import { describeCause } from "../skill/describeCause.js"
import { exceedsBytes, type Limits } from "../skill/Limits.js"
import { type Identity, isOpenTo, isSameSkill, permittedTools } from "../skill/Skill.js"
import { type GetError, LimitExceeded } from "../skill/SkillError.js"
import type { PreparedCall } from "../skill/Tool.js"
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
import { type Audit, askAndAudit, enforce, UNRECORDED } from "./decisions.js"
import type { Entry } from "./Entry.js"
import { stamp } from "./errors.js"
import { callProvider, getErrorTags } from "./Registration.js"
import { define, type Reading, resolve } from "./reads.js"

/** Why the gate refuses a call before anyone is asked. */
export type Refusal = GetError | UnsecuredRawSkill | ToolNotFound | ToolBlocked | InvalidToolInput

/** How a call to a tool can fail. Only after `ToolFailed` has anything run. */
export type CallToolError = Refusal | ApprovalError | ToolFailed

export interface Call {
  readonly reading: Reading
  /** The catalog as it is by now. */
  readonly current: Effect.Effect<Catalog>
  readonly audit: Audit
  readonly limits: Limits
  readonly context: CallContext
  readonly skill: string
  readonly tool: string
  readonly input: unknown
  readonly shown: Identity | undefined
}

interface Admitted {
  readonly entry: Entry
  readonly subject: Subject
  readonly prepared: PreparedCall
  readonly needsApproval: boolean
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

const admit = Effect.fnUntraced(function* (call: Call, json: string): Effect.fn.Return<Admitted, Refusal> {
  const { reading, tool } = call
  const entry = yield* resolve(reading, call.skill)
  const { provider, locator } = entry
  const skill = entry.descriptor.name
  const blocked = (reason: string): ToolBlocked => new ToolBlocked({ skill, tool, reason })
  if (findEntry(reading.catalog, skill) !== entry || !isSameSkill(call.shown ?? entry.descriptor, entry.descriptor))
    return yield* blocked(REPLACED)

  const definition = yield* define(reading, entry)
  if (definition.withheld)
    return yield* definition.load === "BLOCKED"
      ? blocked("the host has blocked the skill")
      : new UnsecuredRawSkill({ skills: [skill] })
  const { tools } = provider.members
  const notFound = new ToolNotFound({
    skill,
    tool: tool.slice(0, 80),
    available: permittedTools(definition).map(({ name }) => name)
  })
  if (tools === undefined || !definition.tools.some(({ name }) => name === tool)) return yield* notFound
  const rule = ruleFor(entry.candidate, definition.category, tool)
  if (rule === "BLOCKED") return yield* blocked("the host's policy blocks this tool")

  const implementation = yield* callProvider(provider, getErrorTags, () =>
    Effect.map(tools(locator), (all) => all.find(({ name }) => name === tool))
  ).pipe(Effect.mapError((failure) => stamp(failure, definition)))
  if (implementation === undefined) return yield* notFound
  const prepared = yield* Effect.suspend(() => implementation.prepare(JSON.parse(json))).pipe(
    Effect.catchAllCause((cause) => new InvalidToolInput({ skill, tool, reason: describeCause(cause) }))
  )
  const level = yield* levelOf(rule, prepared.params, call.context)
  if (level === "BLOCKED") return yield* blocked("the host's policy blocks it with these arguments")
  return {
    entry,
    prepared,
    needsApproval: level === "REQUIRES_HITL",
    subject: { skill, provider: provider.name, instance: entry.descriptor.instance, tool, input: JSON.parse(json) }
  }
})

const auditRefusal = <A, E extends Error>(
  call: Call,
  input: () => unknown,
  check: Effect.Effect<A, E>
): Effect.Effect<A, E> =>
  Effect.tapError(check, ({ message }) =>
    call.audit(
      { skill: call.skill, tool: call.tool, input: input(), decision: "blocked", reason: message },
      call.context
    )
  )

const admitAndAudit = (call: Call): Effect.Effect<Admitted, Refusal> =>
  Effect.flatMap(
    auditRefusal(call, () => undefined, toJson(call)),
    (json) => auditRefusal(call, () => JSON.parse(json), admit(call, json))
  )

/** A person may take minutes to answer, so the skill is looked up once more before anything runs. */
const stillCurrent = (call: Call, { entry, subject }: Admitted): Effect.Effect<void, ToolBlocked> => {
  const check = Effect.flatMap(call.current, (catalog) => {
    const now = findEntry(catalog, subject.skill)
    const isSame = now?.provider === entry.provider && now.locator === entry.locator
    const isPermitted =
      isSame &&
      isOpenTo(now.descriptor, call.reading.invoker) &&
      permittedTools(now.descriptor).some(({ name }) => name === call.tool)
    return isPermitted ? Effect.void : new ToolBlocked({ skill: subject.skill, tool: call.tool, reason: REPLACED })
  })
  return auditRefusal(call, () => subject.input, check)
}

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

const run = ({ tool, context }: Call, { prepared, subject: { skill } }: Admitted): Effect.Effect<unknown, ToolFailed> =>
  Effect.catchAllCause(
    Effect.flatMap(asCaller(context.files), (files) => prepared.run({ ...context, files })),
    (cause) => {
      const failed = (reason: string): ToolFailed => new ToolFailed({ skill, tool, reason, cause: Cause.squash(cause) })
      if (Cause.isFailure(cause)) return failed(describeCause(cause))
      // A defect's text was not written for a model, and may hold secrets.
      return Effect.zipRight(
        Effect.logError(`The tool "${tool}" of skill "${skill}" died`, cause),
        failed("the tool had an internal error.")
      )
    }
  )

/** The one way from a name to a handler. */
export const callTool = Effect.fnUntraced(function* (call: Call): Effect.fn.Return<unknown, CallToolError> {
  const { audit, context } = call
  const admitted = yield* admitAndAudit(call)
  const { subject } = admitted
  const verdict = admitted.needsApproval ? yield* askAndAudit(audit, subject, context) : undefined
  if (verdict === undefined || verdict.decision === "approved") yield* stillCurrent(call, admitted)
  if (verdict !== undefined) yield* enforce(audit, verdict, context)
  else if (!(yield* audit({ ...subject, decision: "allowed" }, context))) {
    return yield* new ToolBlocked({ skill: subject.skill, tool: call.tool, reason: UNRECORDED })
  }
  return yield* run(call, admitted)
})

/** Goes through the gate as far as a pending request, and never runs anything. */
export const requestApproval = Effect.fnUntraced(function* (
  call: Call
): Effect.fn.Return<ApprovalRequest | undefined, Refusal | ApprovalDenied> {
  const { subject, needsApproval } = yield* admitAndAudit(call)
  if (!needsApproval) return undefined
  const verdict = yield* deferApproval(subject, call.context)
  yield* Effect.catchTag(enforce(call.audit, verdict, call.context), "ApprovalPending", () => Effect.void)
  return verdict.request
})
