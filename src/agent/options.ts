import { checkedLater, flag, type Rule, texts } from "../skill/optionRules.js"

export const filterRules = {
  names: texts,
  tags: texts,
  category: [(value) => value === "standard" || value === "raw", '"standard" or "raw"']
} satisfies Record<string, Rule>

export const agentRules = {
  ...filterRules,
  budget: checkedLater,
  format: checkedLater,
  pinned: texts,
  cwd: checkedLater,
  caller: checkedLater,
  conversation: checkedLater,
  pageSize: checkedLater,
  images: flag,
  substitute: flag
}
