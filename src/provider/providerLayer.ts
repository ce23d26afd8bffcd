import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import {
  ChangeFeed,
  ResourceListing,
  SkillDiscovery,
  SkillPinning,
  SkillProvider,
  SkillText,
  SkillTools
} from "./Provider.js"

/** A provider as one object. Each optional member that is present becomes a capability. */
export interface ProviderMembers extends Context.Tag.Service<SkillProvider> {
  readonly discover?: Context.Tag.Service<SkillDiscovery>["discover"] | undefined
  readonly listResources?: Context.Tag.Service<ResourceListing>["list"] | undefined
  readonly changes?: Context.Tag.Service<ChangeFeed>["changes"] | undefined
  readonly text?: Context.Tag.Service<SkillText>["text"] | undefined
  readonly tools?: Context.Tag.Service<SkillTools>["tools"] | undefined
}

/** The members, with the capability that only the library's own sources have. */
export interface SourceMembers extends ProviderMembers {
  readonly [PinKey]?: Context.Tag.Service<SkillPinning>["pin"] | undefined
}

/** A symbol, so that no method of a host's provider is taken for it. */
export const PinKey: unique symbol = Symbol.for("effect-skills/pin")

// Here and in `membersOf`, each member is called through its owner, which may be an instance of a class.

const required = (provider: Context.Tag.Service<SkillProvider>): Context.Tag.Service<SkillProvider> => ({
  name: provider.name,
  names: provider.names,
  rank: provider.rank,
  timeout: provider.timeout,
  get: (locator) => provider.get(locator),
  readResource: (locator, path) => provider.readResource(locator, path)
})

const toContext = (members: SourceMembers): Context.Context<SkillProvider> => {
  const { discover, listResources, changes, text, tools, [PinKey]: pin } = members
  let context = Context.make(SkillProvider, required(members))
  if (discover) context = Context.add(context, SkillDiscovery, { discover: discover.bind(members) })
  if (listResources) context = Context.add(context, ResourceListing, { list: listResources.bind(members) })
  if (changes) context = Context.add(context, ChangeFeed, { changes })
  if (text) context = Context.add(context, SkillText, { text: text.bind(members) })
  if (tools) context = Context.add(context, SkillTools, { tools: tools.bind(members) })
  if (pin) context = Context.add(context, SkillPinning, { pin })
  return context
}

/** Makes a provider Layer from its members, or from a scoped Effect that builds them. */
export const providerLayer = <E = never, R = never>(
  members: ProviderMembers | Effect.Effect<ProviderMembers, E, R>
): Layer.Layer<SkillProvider, E, Exclude<R, Scope.Scope>> =>
  Layer.scopedContext(Effect.isEffect(members) ? Effect.map(members, toContext) : Effect.succeed(toContext(members)))

/** The reverse of `providerLayer`. It reads a Layer's own output, so no capability is borrowed from elsewhere. */
export const membersOf = (output: Context.Context<SkillProvider>): SourceMembers => {
  const capability = <I, S>(tag: Context.Tag<I, S>): S | undefined =>
    Option.getOrUndefined(Context.getOption(output, tag))
  const [discovery, listing, text] = [capability(SkillDiscovery), capability(ResourceListing), capability(SkillText)]
  const tools = capability(SkillTools)
  const feed = capability(ChangeFeed)
  return {
    ...required(Context.get(output, SkillProvider)),
    discover: discovery && ((lookup) => discovery.discover(lookup)),
    listResources: listing && ((locator) => listing.list(locator)),
    // Plain JavaScript may give the Stream itself. Anything else then fails as a feed does, with a diagnostic.
    changes: feed && (feed.changes ?? (feed as never)),
    text: text && ((locator) => text.text(locator)),
    tools: tools && ((locator) => tools.tools(locator)),
    [PinKey]: capability(SkillPinning)?.pin
  }
}
