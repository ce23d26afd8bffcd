// npx tsx test/fuzz/frontmatter.ts --seconds 60 --seed 1
import { fuzz } from "./driver.js"
import { checkFrontmatter, frontmatterTokens } from "./frontmatterChecks.js"

await fuzz({
  samples: [
    "---\nname: kiln\ndescription: Fire pots.\n...\n# Kiln\n\n---\n",
    'name: kiln\ndescription: "Fire \\"hot\\" pots."\ntags: [clay, \'heat\']\nargument-hint: [cone]\n',
    "description: >-\n  Fire\n  pots.\n\n  Slowly.\nmetadata:\n  author: someone\n  needs:\n    - clay\n    - wood\n",
    "Fire pots.\n  Use when: cold\nbase: &a {b: c}\nhooks:\n  - run: make\n    <<: *a\nnote: |\n  one\n   two\n",
    "'It''s hot'\nmetadata:\n\tcategory: standard\nuser-invocable: true\ndisable-model-invocation: false\n",
    "policy:\n  allow_implicit_invocation: false\n"
  ],
  tokens: frontmatterTokens,
  check: checkFrontmatter,
  maxBytes: 60_000,
  maxMillis: 2000
})
