import * as Effect from "effect/Effect"
import type { Skills } from "../service/Skills.js"
import { makeAccess, type ToolOptions } from "./Access.js"
import type { AgentTool } from "./AgentTool.js"
import { type CatalogOptions, type RenderedCatalog, renderCatalog } from "./catalog.js"
import { coreTools } from "./coreTools.js"
import { toolBearing, toolsOfSkill } from "./skillTools.js"

/** The catalog as it is now. It says so if a source is down. */
export const currentCatalog = (
  skills: Skills,
  options: CatalogOptions & Pick<ToolOptions, "cwd"> = {}
): Effect.Effect<RenderedCatalog> =>
  Effect.map(skills.snapshot({ cwd: options.cwd }), ({ skills, complete }) =>
    renderCatalog(skills, { ...options, complete })
  )

/** The tools for a model whose conversation is not known: the three, then every permitted tool of every skill. */
export const statelessTools = (
  skills: Skills,
  options: ToolOptions & { readonly conversation?: string | undefined } = {}
): Effect.Effect<ReadonlyArray<AgentTool>> =>
  Effect.suspend(() => {
    const access = makeAccess(skills, options, options.conversation)
    return Effect.map(toolBearing(access, "model"), (bearing) => [
      ...coreTools(access),
      ...bearing.flatMap((skill) => toolsOfSkill(access, skill, "model"))
    ])
  })
