import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"

/** Where remote sources keep their copies unless the host says otherwise: the user's cache folder, which is no skills root. */
export const defaultCacheFolder: Effect.Effect<string> = Config.string(
  process.platform === "win32" ? "LOCALAPPDATA" : "XDG_CACHE_HOME"
).pipe(
  Effect.orElseSucceed(() => ""),
  Effect.map((base) => join(isAbsolute(base) ? base : join(homedir(), ".cache"), "effect-skills"))
)
