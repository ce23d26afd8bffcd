/**
 * Turning a refused path into the right call, where it leads into another skill that the reader may have.
 * @module
 */
import { isAbsolutePath, pathSegments } from "../skill/paths.js"
import { type Invoker, isOpenTo, qualifiedNameOf, type SkillDescriptor, serverOf } from "../skill/Skill.js"
import { InvalidResourcePath } from "../skill/SkillError.js"
import { type Catalog, findEntry } from "./Catalog.js"

const folderOf = ({ resourceBase }: SkillDescriptor): ReadonlyArray<string> | undefined =>
  resourceBase?.kind === "directory" ? pathSegments(resourceBase.path) : undefined

/** The skill whose folder holds a path, and the path within it. */
const ownerOf = (
  catalog: Catalog,
  from: SkillDescriptor,
  path: string,
  invoker: Invoker | undefined
): InvalidResourcePath["instead"] => {
  const target = pathSegments(isAbsolutePath(path) ? path : [...(folderOf(from) ?? [from.name]), path].join("/"))
  let owner: { readonly skill: SkillDescriptor; readonly depth: number } | undefined
  for (const skill of new Set([...catalog.snapshot.skills, ...catalog.openTo(invoker ?? "model")])) {
    const folder = folderOf(skill)
    if (folder === undefined || folder.length >= target.length || folder.length <= (owner?.depth ?? 0)) continue
    if (folder.every((segment, index) => segment === target[index])) owner = { skill, depth: folder.length }
  }
  if (owner === undefined) {
    // Without folders, `../other/file` still means the skill called `other`.
    const [up, name, ...rest] = pathSegments(path)
    const sibling =
      up === ".." && name !== undefined && rest.length > 0 ? findEntry(catalog, name)?.descriptor : undefined
    return sibling && isOpenTo(sibling, invoker) && serverOf(sibling) === serverOf(from)
      ? { skill: sibling.name, path: rest.join("/") }
      : undefined
  }
  return isOpenTo(owner.skill, invoker)
    ? { skill: owner.skill.name, path: target.slice(owner.depth).join("/") }
    : undefined
}

/** Adds the right call to a refusal, where the path or its link leads into a skill that the invoker may read. */
export const withRightCall = (
  refusal: InvalidResourcePath,
  catalog: Catalog,
  from: SkillDescriptor,
  invoker: Invoker | undefined
): InvalidResourcePath => {
  const { path, reason, target } = refusal
  const instead = ownerOf(catalog, from, target ?? path, invoker)
  const isSameCall = instead?.path === path && [from.name, qualifiedNameOf(from)].includes(instead.skill)
  return new InvalidResourcePath({ skill: from.name, path, reason, instead: isSameCall ? undefined : instead })
}
