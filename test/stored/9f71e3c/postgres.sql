CREATE SCHEMA effect_skills;
CREATE TABLE effect_skills.files (
    digest text NOT NULL COLLATE pg_catalog."C",
    content bytea NOT NULL
);
CREATE TABLE effect_skills.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE effect_skills.releases (
    namespace text NOT NULL,
    number integer NOT NULL,
    id text DEFAULT gen_random_uuid() NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    restores integer,
    skills integer NOT NULL,
    added integer NOT NULL,
    changed integer NOT NULL,
    removed integer NOT NULL
);
CREATE TABLE effect_skills.skill_files (
    skill text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    file text NOT NULL COLLATE pg_catalog."C",
    executable boolean NOT NULL
);
CREATE TABLE effect_skills.skills (
    namespace text NOT NULL,
    since integer NOT NULL,
    until integer,
    name text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    fields json NOT NULL
);
INSERT INTO effect_skills.files VALUES ('b2b83d2c57ee6b5b491848830035008b1e31c38ad3408aa520d7771af38a6ff5', '\x2d2d2d0a6e616d653a2074696465730a6465736372697074696f6e3a2054696465207461626c65732e0a2d2d2d0a0a46697273742e0a');
INSERT INTO effect_skills.files VALUES ('ab08508fdf5ca4da5c4995987bc41c56c048aaa5eeb046417ae4049b7d40286e', '\x6563686f2068690a');
INSERT INTO effect_skills.files VALUES ('35936bc2ce477bb591e7d35c4222476d86abea704c1be34a8ee833a12c5d670f', '\x2d2d2d0a6e616d653a207269736b790a6465736372697074696f6e3a20412072617720736b696c6c2e0a6d657461646174613a0a202063617465676f72793a207261770a2d2d2d0a0a4361726566756c2e0a');
INSERT INTO effect_skills.files VALUES ('35a30f1deb70cd736e64a144191a301682143a98267fcaef7aab020799ae4ff0', '\x2d2d2d0a6e616d653a2074696465730a6465736372697074696f6e3a2054696465207461626c65732e0a2d2d2d0a0a5365636f6e642e0a');
INSERT INTO effect_skills.files VALUES ('cb2bc1819b7f969e9348238067f3fe1c6b12b65c6fc853636a895e10a9407ede', '\x2d2d2d0a6e616d653a2074696465730a6465736372697074696f6e3a2054696465207461626c65732e0a2d2d2d0a0a41636d652773206f776e2e0a');
INSERT INTO effect_skills.migrations VALUES (1, '2026-12-25 15:49:09.246447+00');
INSERT INTO effect_skills.releases VALUES ('default', 1, '6afba3c0-009e-4209-adad-d38b52148640', '2026-12-25 15:49:09.291144+00', NULL, 1, 1, 0, 0);
INSERT INTO effect_skills.releases VALUES ('default', 2, 'a5d6666a-34fa-48f6-8180-e6b98491c57f', '2026-12-25 15:49:09.338114+00', NULL, 2, 1, 1, 0);
INSERT INTO effect_skills.releases VALUES ('acme', 1, 'a8cad5fe-9fc9-4950-9517-0a60bd2aa800', '2026-12-25 15:49:09.379693+00', NULL, 1, 1, 0, 0);
INSERT INTO effect_skills.skill_files VALUES ('6c87462b9a8175788b05fb715c345063f205228f6e96e1b8e8daa8508022f50a', 'SKILL.md', 'b2b83d2c57ee6b5b491848830035008b1e31c38ad3408aa520d7771af38a6ff5', false);
INSERT INTO effect_skills.skill_files VALUES ('6c87462b9a8175788b05fb715c345063f205228f6e96e1b8e8daa8508022f50a', 'run.sh', 'ab08508fdf5ca4da5c4995987bc41c56c048aaa5eeb046417ae4049b7d40286e', true);
INSERT INTO effect_skills.skill_files VALUES ('896ae47c3bd810e7f0076d6af058196347a6a681eb304a4b29c20f0b1e4817e3', 'SKILL.md', '35936bc2ce477bb591e7d35c4222476d86abea704c1be34a8ee833a12c5d670f', false);
INSERT INTO effect_skills.skill_files VALUES ('0924776ced25df976e45718068ae4902be3290d4543c259c73299bda7aab30ab', 'SKILL.md', '35a30f1deb70cd736e64a144191a301682143a98267fcaef7aab020799ae4ff0', false);
INSERT INTO effect_skills.skill_files VALUES ('0924776ced25df976e45718068ae4902be3290d4543c259c73299bda7aab30ab', 'run.sh', 'ab08508fdf5ca4da5c4995987bc41c56c048aaa5eeb046417ae4049b7d40286e', true);
INSERT INTO effect_skills.skill_files VALUES ('4681c42b270afeb0efaab18d1b76bc804ca91fee51f74a4bb00d43b605df94f2', 'SKILL.md', 'cb2bc1819b7f969e9348238067f3fe1c6b12b65c6fc853636a895e10a9407ede', false);
INSERT INTO effect_skills.skill_files VALUES ('4681c42b270afeb0efaab18d1b76bc804ca91fee51f74a4bb00d43b605df94f2', 'run.sh', 'ab08508fdf5ca4da5c4995987bc41c56c048aaa5eeb046417ae4049b7d40286e', true);
INSERT INTO effect_skills.skills VALUES ('default', 2, NULL, 'risky', '896ae47c3bd810e7f0076d6af058196347a6a681eb304a4b29c20f0b1e4817e3', '{"name":"risky","description":"A raw skill.","category":"raw","frontmatter":{"name":"risky","description":"A raw skill.","metadata":{"category":"raw"}}}');
INSERT INTO effect_skills.skills VALUES ('default', 2, NULL, 'tides', '0924776ced25df976e45718068ae4902be3290d4543c259c73299bda7aab30ab', '{"name":"tides","description":"Tide tables.","frontmatter":{"name":"tides","description":"Tide tables."}}');
INSERT INTO effect_skills.skills VALUES ('default', 1, 2, 'tides', '6c87462b9a8175788b05fb715c345063f205228f6e96e1b8e8daa8508022f50a', '{"name":"tides","description":"Tide tables.","frontmatter":{"name":"tides","description":"Tide tables."}}');
INSERT INTO effect_skills.skills VALUES ('acme', 1, NULL, 'tides', '4681c42b270afeb0efaab18d1b76bc804ca91fee51f74a4bb00d43b605df94f2', '{"name":"tides","description":"Tide tables.","frontmatter":{"name":"tides","description":"Tide tables."}}');
ALTER TABLE ONLY effect_skills.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY effect_skills.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY effect_skills.releases
    ADD CONSTRAINT releases_pkey PRIMARY KEY (namespace, number);
ALTER TABLE ONLY effect_skills.skill_files
    ADD CONSTRAINT skill_files_pkey PRIMARY KEY (skill, path);
ALTER TABLE ONLY effect_skills.skills
    ADD CONSTRAINT skills_pkey PRIMARY KEY (namespace, since, name);
CREATE INDEX skill_files_by_file ON effect_skills.skill_files USING btree (file);
CREATE INDEX skills_by_digest ON effect_skills.skills USING btree (digest, namespace);
CREATE INDEX skills_by_end ON effect_skills.skills USING btree (namespace, until) WHERE (until IS NOT NULL);
ALTER TABLE ONLY effect_skills.skill_files
    ADD CONSTRAINT skill_files_file_fkey FOREIGN KEY (file) REFERENCES effect_skills.files(digest);
