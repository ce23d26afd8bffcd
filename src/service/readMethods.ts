import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { Lru } from "../internal/Lru.js"
import { checkText } from "../internal/options.js"
import { currentTerms, type ReadTerms } from "../skill/files.js"
import type { Limits } from "../skill/Limits.js"
import { SkillUnavailable } from "../skill/SkillError.js"
import type { CallContext } from "../skill/Tool.js"
import { UnsecuredRawSkill } from "../skill/ToolError.js"
import type { Catalog } from "./Catalog.js"
import { normalizeCwd } from "./cwd.js"
import type { Decisions } from "./decisions.js"
import type { Manifest } from "./Manifest.js"
import * as Reads from "./reads.js"
import { type CallOptions, checkLookup, type Lookup, type Skills } from "./Skills.js"
import type { Search } from "./search.js"
import * as ToolGate from "./toolGate.js"
import type { View } from "./View.js"

interface Parts {
  readonly view: View
  readonly defaultCwd: () => string
  readonly search: Search
  readonly decisions: Decisions
  readonly limits: Limits
}

type ReadMethods = Omit<Skills, "register" | "registerProvider" | "refresh" | "changes">

const MAX_MANIFEST_FILES = 100_000

const assertSecured = ({ entries, snapshot }: Catalog): Effect.Effect<void, UnsecuredRawSkill | SkillUnavailable> => {
  const unsecured = entries
    .map(({ descriptor }) => descriptor)
    .filter(({ withheld, load }) => withheld && load !== "BLOCKED")
  if (unsecured.length > 0) return new UnsecuredRawSkill({ skills: [...new Set(unsecured.map(({ name }) => name))] })
  const down = snapshot.providers.find(({ complete }) => !complete)
  return down
    ? new SkillUnavailable({ provider: down.name, reason: "its skills cannot be checked until it has fully answered" })
    : Effect.void
}

/** The methods that start from a catalog, each in its span. */
export const makeReadMethods = ({ view, defaultCwd, search, decisions, limits }: Parts): ReadMethods => {
  const manifests = new Lru<Manifest>(MAX_MANIFEST_FILES)
  const catalogFor = (lookup: Lookup): Effect.Effect<Catalog> =>
    Effect.suspend(() => view.catalog(normalizeCwd(lookup.cwd ?? ".", defaultCwd)))

  const contextFor = ({ cwd, caller, conversation, callId = crypto.randomUUID() }: Lookup): CallContext => {
    const asModel: Lookup = { cwd, caller, conversation, callId, invoker: "model" }
    const files: CallContext["files"] = {
      get: (name) => methods.get(name, asModel),
      listResources: (name) => methods.listResources(name, asModel),
      readResource: (name, path) => methods.readResource(name, path, asModel)
    }
    return { caller, conversation, callId, files }
  }

  const read = <A, E>(
    method: string,
    attributes: Record<string, string>,
    lookup: Lookup | undefined = {},
    use: (reading: Reads.Reading) => Effect.Effect<A, E>
  ): Effect.Effect<A, E> =>
    Effect.suspend(() => {
      checkLookup(lookup)
      for (const key in attributes) checkText(key.replace(".", "'s "), attributes[key])
      const { invoker, heldTo } = lookup
      let context: CallContext | undefined
      return Effect.flatMap(FiberRef.get(currentTerms), (given) => {
        const terms: ReadTerms = { ...given, audience: given.audience ?? (invoker === undefined ? "host" : "shared") }
        const reading = Effect.flatMap(catalogFor(lookup), (catalog) =>
          use({
            view,
            catalog,
            invoker,
            heldTo,
            terms,
            decisions,
            manifests,
            context: () => (context ??= contextFor(lookup))
          })
        )
        // The terms are for this read, and not for those that an approver or a provider makes meanwhile.
        return Effect.locally(reading, currentTerms, {})
      })
    }).pipe(Effect.withSpan(`SkillService.${method}`, { attributes, captureStackTrace: false }))

  const gated =
    <A, E>(method: string, gate: (call: ToolGate.Call) => Effect.Effect<A, E>) =>
    (skill: string, tool: string, input: unknown, options: CallOptions = {}): Effect.Effect<A, E> =>
      read(method, { "skill.name": skill, "skill.tool": tool }, options, (reading) =>
        gate({
          reading,
          current: catalogFor(options),
          hasOwnId: options.callId !== undefined,
          limits,
          context: { ...reading.context(), ...(options.files && { files: options.files }) },
          skill,
          tool,
          input,
          shown: options.shown
        })
      )

  const methods: ReadMethods = {
    list: (lookup) => read("list", {}, lookup, ({ catalog, invoker }) => Effect.succeed(catalog.openTo(invoker))),
    snapshot: (lookup) => read("snapshot", {}, lookup, ({ catalog }) => Effect.succeed(catalog.snapshot)),
    get: (name, lookup) => read("get", { "skill.name": name }, lookup, (reading) => Reads.get(reading, name)),
    listResources: (name, lookup) =>
      read("listResources", { "skill.name": name }, lookup, (reading) => Reads.listResources(reading, name)),
    readResource: (name, path, lookup) =>
      read("readResource", { "skill.name": name, "skill.resource": path }, lookup, (reading) =>
        Reads.readResource(reading, name, path)
      ),
    discover: (provider, lookup) =>
      read("discover", { "skill.provider": provider }, lookup, (reading) => Reads.discover(reading, provider)),
    search: (query, options = {}) => read("search", {}, options, ({ catalog }) => search(catalog, query, options)),
    callTool: gated("callTool", ToolGate.callTool),
    requestApproval: gated("requestApproval", ToolGate.requestApproval),
    assertSecured: (lookup) => read("assertSecured", {}, lookup, ({ catalog }) => assertSecured(catalog))
  }
  return methods
}
