// Here, so that the peers resolve from this folder's own node_modules.

export const deepagents = async () => {
  const { listSkills } = await import("deepagents")
  return (root) => ({ list: () => listSkills({ projectSkillsDir: root }) })
}

export const mastra = async () => {
  const { Workspace } = await import("@mastra/core/workspace")
  return (root) => {
    const { skills } = new Workspace({ skills: [root] })
    return { list: () => skills.list(), refresh: () => skills.refresh() }
  }
}
