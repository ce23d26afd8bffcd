import { skill } from "../agent/support.js"

/** Words of one row mean the same, in any language. */
const MEANINGS = [
  /\b(?:tides?|harbour|marées?|ebb)(?!\p{L})/giu,
  /\b(?:knots?|rope|nœuds?|bowline)(?!\p{L})/giu,
  /\b(?:bread|loaf|pain|dough)\b/giu,
  /\b(?:tax|impôts?|revenue)(?!\p{L})/giu
]

/** A stand-in for a model: how often a text has each meaning. */
export const vectorOf = (text: string) => [...MEANINGS.map((words) => text.match(words)?.length ?? 0), 0.2]

export const shelf = [
  skill("tides", { description: "Times of the tide at a harbour.", body: "Read the almanac." }),
  skill("knots", { description: "Tie a rope.", body: "Practise first." }),
  skill("bread", { description: "Bake a loaf.", body: "Knead the dough." }),
  skill("tax", { description: "File with the revenue office.", body: "Keep receipts." })
]

export const found = async (skills, query, options?) => (await skills.search(query, options)).map(({ name }) => name)
