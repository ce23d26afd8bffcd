import { isAbsolutePath } from "../skill/paths.js"

export interface Link {
  readonly kind: "symlink" | "hardlink"
  readonly target: string
}

const MAX_STEPS = 128

const parentOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf("/"), 0))

/** The path that a link ends at, step by step as a disk would find it. Nothing if it leaves the root or goes in a loop. */
export const followLink = (path: string, links: ReadonlyMap<string, Link>): string | undefined => {
  let reached = path
  const ahead: Array<string> = []
  for (let steps = 0; steps < MAX_STEPS; steps++) {
    const link = links.get(reached)
    if (link !== undefined) {
      if (isAbsolutePath(link.target)) return undefined
      reached = link.kind === "hardlink" ? "" : parentOf(reached)
      ahead.push(...link.target.split(/[\\/]/, MAX_STEPS).reverse())
    }
    const segment = ahead.pop()
    if (segment === undefined) return reached
    if (segment === "..") {
      if (reached === "") return undefined
      reached = parentOf(reached)
    } else if (segment !== "" && segment !== ".") reached = reached === "" ? segment : `${reached}/${segment}`
  }
  return undefined
}
