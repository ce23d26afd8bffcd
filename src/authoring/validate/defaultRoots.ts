/**
 * What `validate` checks when it is given no path.
 * @module
 */
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import * as FileSystemProvider from "../../sources/filesystem/FileSystemProvider.js"
import { isWithin } from "../../system/paths.js"
import { statOf } from "../disk.js"

/** The default roots of the working directory that hold anything to check. An empty one is no fault. */
export const defaultRootsInUse: Effect.Effect<Array<string>> = SkillService.pipe(
  Effect.flatMap((skills) => skills.snapshot()),
  Effect.map(({ providers, skills, shadowed, diagnostics }) => {
    const found = [...skills, ...shadowed, ...diagnostics].flatMap(({ path }) => path ?? [])
    return providers
      .flatMap(({ searched }) => searched)
      .filter((root) => statOf(root)?.isDirectory() && found.some((path) => isWithin(root, path)))
  }),
  Effect.provide(SkillService.layer({ providers: [FileSystemProvider.layerNode({ watch: false })] }))
)
