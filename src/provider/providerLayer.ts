import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { ChangeFeed, ResourceListing, SkillDiscovery, SkillProvider, SkillText, SkillTools } from "./Provider.js"

/** A provider as one object. Each optional member that is present becomes a capability. */
export interface ProviderMembers extends Context.Tag.Service<SkillProvider> {
  readonly discover?: Context.Tag.Service<SkillDiscovery>["discover"] | undefined
  readonly listResources?: Context.Tag.Service<ResourceListing>["list"] | undefined
  readonly changes?: Context.Tag.Service<ChangeFeed>["changes"] | undefined
  readonly text?: Context.Tag.Service<SkillText>["text"] | undefined
  readonly tools?: Context.Tag.Service<SkillTools>["tools"] | undefined
}

const toContext = ({
  discover,
  listResources,
  changes,
  text,
  tools,
  ...provider
}: ProviderMembers): Context.Context<SkillProvider> => {
  let context = Context.make(SkillProvider, provider)
  if (discover) context = Context.add(context, SkillDiscovery, { discover })
  if (listResources) context = Context.add(context, ResourceListing, { list: listResources })
  if (changes) context = Context.add(context, ChangeFeed, { changes })
  if (text) context = Context.add(context, SkillText, { text })
  if (tools) context = Context.add(context, SkillTools, { tools })
  return context
}

/** Makes a provider Layer from its members, or from a scoped Effect that builds them. */
export const providerLayer = <E = never, R = never>(
  members: ProviderMembers | Effect.Effect<ProviderMembers, E, R>
): Layer.Layer<SkillProvider, E, Exclude<R, Scope.Scope>> =>
  Layer.scopedContext(Effect.isEffect(members) ? Effect.map(members, toContext) : Effect.succeed(toContext(members)))

/** The reverse of `providerLayer`. It reads a Layer's own output, so no capability is borrowed from elsewhere. */
export const membersOf = (output: Context.Context<SkillProvider>): ProviderMembers => {
  const provider = Context.get(output, SkillProvider)
  const capability = <I, S>(tag: Context.Tag<I, S>): S | undefined =>
    Option.getOrUndefined(Context.getOption(output, tag))
  const [discovery, listing, text] = [capability(SkillDiscovery), capability(ResourceListing), capability(SkillText)]
  const tools = capability(SkillTools)
  // Called through their owners, since a service may be an instance of a class.
  return {
    name: provider.name,
    names: provider.names,
    rank: provider.rank,
    timeout: provider.timeout,
    get: (locator) => provider.get(locator),
    readResource: (locator, path) => provider.readResource(locator, path),
    discover: discovery && ((lookup) => discovery.discover(lookup)),
    listResources: listing && ((locator) => listing.list(locator)),
    changes: capability(ChangeFeed)?.changes,
    text: text && ((locator) => text.text(locator)),
    tools: tools && ((locator) => tools.tools(locator))
  }
}
