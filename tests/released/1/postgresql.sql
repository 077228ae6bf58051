SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.api_keys (
    id text NOT NULL,
    digest text NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    sites json,
    created_s double precision NOT NULL
);
CREATE TABLE public.audit_log (
    id bigint NOT NULL,
    time_s double precision NOT NULL,
    actor_id text NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    site text,
    detail text NOT NULL
);
CREATE SEQUENCE public.audit_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_log_id_seq OWNED BY public.audit_log.id;
CREATE TABLE public.cameras (
    id text NOT NULL,
    site text NOT NULL,
    name text NOT NULL,
    tags json NOT NULL,
    rules json NOT NULL,
    sealed_source text NOT NULL,
    sealed_analysis_source text,
    from_file boolean NOT NULL,
    status text NOT NULL,
    status_since_s double precision NOT NULL
);
CREATE TABLE public.events (
    seq bigint NOT NULL,
    time_s double precision NOT NULL,
    type text NOT NULL,
    site text,
    data text NOT NULL
);
CREATE SEQUENCE public.events_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.events_seq_seq OWNED BY public.events.seq;
CREATE TABLE public.evidence (
    incident_id text NOT NULL,
    kind text NOT NULL,
    state text NOT NULL,
    key text,
    stored_s double precision NOT NULL
);
CREATE TABLE public.incidents (
    id text NOT NULL,
    revision bigint NOT NULL,
    camera_id text NOT NULL,
    site text NOT NULL,
    state text NOT NULL,
    kind text NOT NULL,
    start_s double precision NOT NULL,
    end_s double precision NOT NULL,
    peak_risk double precision NOT NULL,
    summary text NOT NULL,
    message bytea NOT NULL,
    heard_s double precision NOT NULL,
    acknowledged_s double precision,
    acknowledged_by text,
    verdict boolean,
    note text NOT NULL,
    reviewed_s double precision,
    reviewed_by text,
    review_unsent boolean NOT NULL,
    held_until_s double precision
);
CREATE TABLE public.latest_risks (
    camera_id text NOT NULL,
    risk double precision,
    average double precision,
    expires_s double precision NOT NULL,
    heard_s double precision NOT NULL,
    message bytea NOT NULL
);
CREATE TABLE public.logins (
    digest text NOT NULL,
    caller_id text NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    sites json,
    expires_s double precision NOT NULL
);
CREATE TABLE public.outages (
    camera_id text NOT NULL,
    target text NOT NULL
);
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    key text NOT NULL,
    state text NOT NULL,
    target text NOT NULL,
    site text NOT NULL,
    camera_id text,
    incident_id text,
    kinds json NOT NULL,
    after_s double precision NOT NULL,
    cooldown_s double precision NOT NULL,
    title text NOT NULL,
    content json NOT NULL,
    refused text NOT NULL,
    attempts integer NOT NULL,
    error text,
    created_s double precision NOT NULL,
    due_s double precision NOT NULL,
    released_s double precision,
    sent_s double precision
);
CREATE SEQUENCE public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.outbox_id_seq OWNED BY public.outbox.id;
CREATE TABLE public.risk_points (
    camera_id text NOT NULL,
    step_s integer NOT NULL,
    time_s double precision NOT NULL,
    risk double precision NOT NULL
);
CREATE TABLE public.sites (
    id text NOT NULL,
    name text NOT NULL,
    rules json NOT NULL,
    armed boolean NOT NULL,
    from_file boolean NOT NULL
);
CREATE TABLE public.snoozes (
    id text NOT NULL,
    site text,
    camera_id text,
    kind text,
    until_s double precision NOT NULL,
    created_by text NOT NULL
);
ALTER TABLE ONLY public.audit_log ALTER COLUMN id SET DEFAULT nextval('public.audit_log_id_seq'::regclass);
ALTER TABLE ONLY public.events ALTER COLUMN seq SET DEFAULT nextval('public.events_seq_seq'::regclass);
ALTER TABLE ONLY public.outbox ALTER COLUMN id SET DEFAULT nextval('public.outbox_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.api_keys VALUES ('settings', '00d94542b17f5a7d3b6b0fcf1fab28b6516e57479a776007fdde5ab53953c38d', 'admin', 'admin', 'null', 1798864874.0112562);
INSERT INTO public.api_keys VALUES ('6308ce8c2107d020', '7ffdba60a37156cddd6b981097b9e4aea19fdb6d624a32ee795ad882a26dc0de', 'viewer', 'viewer', '["north"]', 1798864874.1342738);
INSERT INTO public.audit_log VALUES (1, 1798864874.1011162, 'settings', 'admin', 'site.add', 'north', 'north', '');
INSERT INTO public.audit_log VALUES (2, 1798864874.1067417, 'settings', 'admin', 'camera.add', 'yard', 'default', '');
INSERT INTO public.audit_log VALUES (3, 1798864874.107764, 'settings', 'admin', 'camera.add', 'dock', 'north', '');
INSERT INTO public.audit_log VALUES (4, 1798864874.1344016, 'settings', 'admin', 'key.add', '6308ce8c2107d020', NULL, '{"name":"viewer","role":"viewer","sites":["north"]}');
INSERT INTO public.audit_log VALUES (5, 1798864874.2963955, 'settings', 'admin', 'incident.review', 'ff491fd0-be46-5bf3-8cd0-8c6c7f393875', 'default', 'true');
INSERT INTO public.audit_log VALUES (6, 1798864874.3171692, 'settings', 'admin', 'incident.hold', 'ff491fd0-be46-5bf3-8cd0-8c6c7f393875', 'default', '3650 days');
INSERT INTO public.cameras VALUES ('dock', 'north', '', '[]', '{}', 'gAAAAABrOH_qUCzEKuzk60BJjg6H6uM0pfLVk3EJwfGcT7Rq_7nklemmql60rXkk-OrEyOYffBcNV1MU-9Dygx2siAPcGWtR-OXiI5cGdKnUZh9G727UBpc=', NULL, false, 'connecting', 1798864874.1076393);
INSERT INTO public.cameras VALUES ('yard', 'default', 'Cour', '[]', '{"zones": [{"name": "lawn", "rule": "restricted", "polygon": [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]}], "cues": {"fire": {"sensitivity": 0.7}}, "watch_for": ["a ladder"]}', 'gAAAAABrOH_qoRNu5Bj2g1QTzVYBp34I48w835QbI_tyzEftkYQ98mp_hOWwE2YzBcAC0Hlfzw7AwHbeodWabrW3TORcptHUBBBQejq0VYCN_Dmb_pM4GH13nMR402QLiZyliEbIP4wh', NULL, false, 'online', 1798864874.2300446);
INSERT INTO public.events VALUES (1, 1798864874.1010785, 'site', 'north', '{"id": "north", "change": "changed"}');
INSERT INTO public.events VALUES (2, 1798864874.1067111, 'camera', 'default', '{"id": "yard", "site": "default", "change": "added", "status": "connecting"}');
INSERT INTO public.events VALUES (3, 1798864874.1077404, 'camera', 'north', '{"id": "dock", "site": "north", "change": "added", "status": "connecting"}');
INSERT INTO public.events VALUES (4, 1798864874.1460087, 'incident', 'default', '{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":1,"camera_id":"yard","site":"default","state":"open","kind":"prompt","dangers":["prompt"],"started_at":"2027-01-02T04:40:50Z","ended_at":null,"peak_at":"2027-01-02T04:40:50Z","peak_risk":9.826709999999999,"summary":"Something matches \"a ladder\".","baseline":0.06000000000000005,"contributions":{"prompt":9.766709999999998},"interactions":[],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.events VALUES (5, 1798864874.1585877, 'incident', 'default', '{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":2,"camera_id":"yard","site":"default","state":"open","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":null,"peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.events VALUES (6, 1798864874.1810439, 'incident', 'default', '{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.events VALUES (7, 1798864874.197005, 'incident', 'default', '{"id":"221aca39-7538-566f-9877-a94a88232a76","revision":1,"camera_id":"yard","site":"default","state":"open","kind":"intrusion","dangers":["intrusion"],"started_at":"2027-01-02T04:41:02Z","ended_at":null,"peak_at":"2027-01-02T04:41:02Z","peak_risk":9.549619789473683,"summary":"A person is in the restricted zone \"lawn\".","baseline":0.06000000000000005,"contributions":{"intrusion":9.47763542105263,"person":0.011984368421051883},"interactions":[{"first":"intrusion","second":"person","value":-0.023071263157895316}],"cues":[{"name":"intrusion","state":"value","score":0.95,"threshold":0.8,"detail":"lawn","sightings":[{"label":"intrusion","score":0.95,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"person","state":"value","score":0.9,"threshold":0.0,"detail":"","sightings":[{"label":"person","score":0.9,"box":[0.285,0.7,0.315,0.8],"track_id":1}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.events VALUES (8, 1798864874.2115607, 'incident', 'default', '{"id":"221aca39-7538-566f-9877-a94a88232a76","revision":2,"camera_id":"yard","site":"default","state":"open","kind":"intrusion","dangers":["intrusion","weapon"],"started_at":"2027-01-02T04:41:02Z","ended_at":null,"peak_at":"2027-01-02T04:41:05Z","peak_risk":9.59068459536842,"summary":"A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.","baseline":0.06000000000000005,"contributions":{"intrusion":5.738202879444587,"weapon":3.78441083790415,"person":0.008070878019682759},"interactions":[{"first":"intrusion","second":"weapon","value":-7.48261298972272},{"first":"intrusion","second":"person","value":-0.011827543637997096},{"first":"weapon","second":"person","value":-0.011574887309369952}],"cues":[{"name":"intrusion","state":"value","score":0.95,"threshold":0.8,"detail":"lawn","sightings":[{"label":"intrusion","score":0.95,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"weapon","state":"value","score":0.82,"threshold":0.8,"detail":"","sightings":[{"label":"weapon","score":0.82,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"person","state":"value","score":0.9,"threshold":0.0,"detail":"","sightings":[{"label":"person","score":0.9,"box":[0.285,0.7,0.315,0.8],"track_id":1}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.events VALUES (9, 1798864874.230075, 'camera', 'default', '{"id": "yard", "site": "default", "change": "status", "status": "online"}');
INSERT INTO public.events VALUES (10, 1798864874.2508345, 'incident', 'default', '{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.events VALUES (11, 1798864874.2558467, 'incident', 'default', '{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"ready","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.events VALUES (13, 1798864874.3017662, 'incident', 'default', '{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"ready","acknowledged_at":"2027-01-02T04:41:14.296313Z","acknowledged_by":"admin","verdict":true,"note":"Brûlé; called the brigade","reviewed_at":"2027-01-02T04:41:14.296332Z","reviewed_by":"admin","held_until":"2027-02-01T04:41:14.296340Z"}');
INSERT INTO public.events VALUES (14, 1798864874.3228917, 'incident', 'default', '{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"ready","acknowledged_at":"2027-01-02T04:41:14.296313Z","acknowledged_by":"admin","verdict":true,"note":"Brûlé; called the brigade","reviewed_at":"2027-01-02T04:41:14.296332Z","reviewed_by":"admin","held_until":"2036-12-30T04:41:14.317116Z"}');
INSERT INTO public.events VALUES (12, 1798864874.274812, 'incident', 'default', '{"id":"221aca39-7538-566f-9877-a94a88232a76","revision":2,"camera_id":"yard","site":"default","state":"open","kind":"intrusion","dangers":["intrusion","weapon"],"started_at":"2027-01-02T04:41:02Z","ended_at":null,"peak_at":"2027-01-02T04:41:05Z","peak_risk":9.59068459536842,"summary":"A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.","baseline":0.06000000000000005,"contributions":{"intrusion":5.738202879444587,"weapon":3.78441083790415,"person":0.008070878019682759},"interactions":[{"first":"intrusion","second":"weapon","value":-7.48261298972272},{"first":"intrusion","second":"person","value":-0.011827543637997096},{"first":"weapon","second":"person","value":-0.011574887309369952}],"cues":[{"name":"intrusion","state":"value","score":0.95,"threshold":0.8,"detail":"lawn","sightings":[{"label":"intrusion","score":0.95,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"weapon","state":"value","score":0.82,"threshold":0.8,"detail":"","sightings":[{"label":"weapon","score":0.82,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"person","state":"value","score":0.9,"threshold":0.0,"detail":"","sightings":[{"label":"person","score":0.9,"box":[0.285,0.7,0.315,0.8],"track_id":1}]}],"picture":"ready","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO public.evidence VALUES ('ff491fd0-be46-5bf3-8cd0-8c6c7f393875', 'picture', 'ready', 'ff491fd0-be46-5bf3-8cd0-8c6c7f393875.jpg', 1798864874.2418547);
INSERT INTO public.evidence VALUES ('ff491fd0-be46-5bf3-8cd0-8c6c7f393875', 'clip', 'ready', 'ff491fd0-be46-5bf3-8cd0-8c6c7f393875.mp4', 1798864874.2529087);
INSERT INTO public.evidence VALUES ('221aca39-7538-566f-9877-a94a88232a76', 'picture', 'ready', '221aca39-7538-566f-9877-a94a88232a76.jpg', 1798864874.2618296);
INSERT INTO public.incidents VALUES ('221aca39-7538-566f-9877-a94a88232a76', 2, 'yard', 'default', 'open', 'intrusion', 1798864862, 1798864865, 9.59068459536842, 'A person is in the restricted zone "lawn", and what looks like a weapon is in view.', '\x0a2432323161636133392d373533382d353636662d393837372d61393461383832333261373610021a0479617264220764656661756c7428013209696e74727573696f6e39000080f71fceda4141000040f81fceda4149000040f81fceda41517bb716366e2e234059c01e85eb51b8ae3f62110a06776561706f6e1106697b3079460e4062110a06706572736f6e11000628e97687803f62140a09696e74727573696f6e11311ca474ebf316406a534120706572736f6e20697320696e207468652072657374726963746564207a6f6e6520226c61776e222c20616e642077686174206c6f6f6b73206c696b65206120776561706f6e20697320696e20766965772e724d0a09696e74727573696f6e100119666666666666ee3f219a9999999999e93f2a260a09696e74727573696f6e153333733f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e32046c61776e72410a06776561706f6e1001193d0ad7a3703dea3f219a9999999999e93f2a230a06776561706f6e1585eb513f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e723a0a06706572736f6e100119cdccccccccccec3f2a250a06706572736f6e156666663f1a140d85eb913e153333333f1dae47a13e25cdcc4c3f20017a09696e74727573696f6e7a06776561706f6e82011c0a09696e74727573696f6e1206776561706f6e197bef7d1932ee1dc082011c0a09696e74727573696f6e1206706572736f6e19000cf0080a3988bf8201190a06776561706f6e1206706572736f6e1900cb961393b487bf92016109000080f71fceda4111000080f71fceda411a4d0a09696e74727573696f6e100119666666666666ee3f219a9999999999e93f2a260a09696e74727573696f6e153333733f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e32046c61776e92015509000040f81fceda4111000040f81fceda411a410a06776561706f6e1001193d0ad7a3703dea3f219a9999999999e93f2a230a06776561706f6e1585eb513f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e', 1798864874.209497, NULL, NULL, NULL, '', NULL, NULL, false, NULL);
INSERT INTO public.incidents VALUES ('ff491fd0-be46-5bf3-8cd0-8c6c7f393875', 3, 'yard', 'default', 'closed', 'prompt', 1798864850, 1798864853.5, 9.839504122727272, 'Something matches "a ladder", and what looks like fire is in view.', '\x0a2466663439316664302d626534362d356266332d386364302d38633663376633393338373510031a0479617264220764656661756c742802320670726f6d707439000080f41fceda4141000060f51fceda4149000000f51fceda41510df1ff7bd3ad234059c01e85eb51b8ae3f620f0a0466697265110540ccf604d2104062110a0670726f6d707411d6975c5d314c16406a42536f6d657468696e67206d617463686573202261206c6164646572222c20616e642077686174206c6f6f6b73206c696b65206669726520697320696e20766965772e724b0a0670726f6d7074100119ae47e17a14aeef3f219a9999999999e93f2a230a0670726f6d707415a4707d3f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e320861206c6164646572723d0a0466697265100119333333333333eb3f219a9999999999e93f2a210a0466697265159a99593f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e7a0670726f6d70747a04666972658201170a0670726f6d707412046669726519b478c10febc420c092015f09000080f41fceda4111000080f41fceda411a4b0a0670726f6d7074100119ae47e17a14aeef3f219a9999999999e93f2a230a0670726f6d707415a4707d3f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e320861206c616464657292015109000000f51fceda4111000000f51fceda411a3d0a0466697265100119333333333333eb3f219a9999999999e93f2a210a0466697265159a99593f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e', 1798864874.1784647, 1798864874.2963133, 'admin', true, 'Brûlé; called the brigade', 1798864874.2963321, 'admin', true, 2114224874.3171155);
INSERT INTO public.latest_risks VALUES ('yard', 9.59068459536842, 6.673082752552046, 1798864875.5, 1798864874.1398613, '\x0a0479617264120764656661756c7419000060f81fceda41217bb716366e2e2340290000e0fa1fceda4130013a4d0a09696e74727573696f6e100119666666666666ee3f219a9999999999e93f2a260a09696e74727573696f6e153333733f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e32046c61776e3a410a06776561706f6e1001193d0ad7a3703dea3f219a9999999999e93f2a230a06776561706f6e1585eb513f1a140dcdcccc3d15cdcccc3d1dcdcc4c3e25cdcc4c3e3a3a0a06706572736f6e100119cdccccccccccec3f2a250a06706572736f6e156666663f1a140d85eb913e153333333f1dae47a13e25cdcc4c3f20013a0d0a09737573706963696f6e1001');
INSERT INTO public.outbox VALUES (1, 'daa646cc-6d2f-44a5-baec-017e85127876', 'pending', 'desk', 'default', 'yard', 'ff491fd0-be46-5bf3-8cd0-8c6c7f393875', '["prompt"]', 0, 0, 'Watched-for thing at Cour', '{"type": "incident", "time": "2027-01-02T04:41:14.152874Z", "title": "Watched-for thing at Cour", "text": "Something matches \"a ladder\", and what looks like fire is in view. Also seen: fire.\nRisk 9.8 of 10. Began Sat 02 Jan 04:40:50 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "ff491fd0-be46-5bf3-8cd0-8c6c7f393875", "revision": 2, "camera_id": "yard", "site": "default", "state": "open", "kind": "prompt", "dangers": ["prompt", "fire"], "started_at": "2027-01-02T04:40:50Z", "ended_at": null, "peak_at": "2027-01-02T04:40:52Z", "peak_risk": 9.839504122727272, "summary": "Something matches \"a ladder\", and what looks like fire is in view.", "baseline": 0.06000000000000005, "contributions": {"prompt": 5.574407061363635, "fire": 4.205097061363635}, "interactions": [{"first": "prompt", "second": "fire", "value": -8.384605877272726}], "cues": [{"name": "prompt", "state": "value", "score": 0.99, "threshold": 0.8, "detail": "a ladder", "sightings": [{"label": "prompt", "score": 0.99, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "fire", "state": "value", "score": 0.85, "threshold": 0.8, "detail": "", "sightings": [{"label": "fire", "score": 0.85, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}', '', 2, '127.0.0.1:33449 answered with status 503', 1798864874.1468997, 1798864877.3558877, 1798864874.1528735, NULL);
INSERT INTO public.outbox VALUES (3, '2bb0e7a0-f55d-4e25-9f54-63da42ca44fc', 'pending', 'desk', 'default', 'yard', '221aca39-7538-566f-9877-a94a88232a76', '["intrusion"]', 0, 0, 'Intrusion at Cour', '{"type": "incident", "time": "2027-01-02T04:41:14.208750Z", "title": "Intrusion at Cour", "text": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view. Also seen: weapon.\nRisk 9.6 of 10. Began Sat 02 Jan 04:41:02 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "221aca39-7538-566f-9877-a94a88232a76", "revision": 2, "camera_id": "yard", "site": "default", "state": "open", "kind": "intrusion", "dangers": ["intrusion", "weapon"], "started_at": "2027-01-02T04:41:02Z", "ended_at": null, "peak_at": "2027-01-02T04:41:05Z", "peak_risk": 9.59068459536842, "summary": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.", "baseline": 0.06000000000000005, "contributions": {"intrusion": 5.738202879444587, "weapon": 3.78441083790415, "person": 0.008070878019682759}, "interactions": [{"first": "intrusion", "second": "weapon", "value": -7.48261298972272}, {"first": "intrusion", "second": "person", "value": -0.011827543637997096}, {"first": "weapon", "second": "person", "value": -0.011574887309369952}], "cues": [{"name": "intrusion", "state": "value", "score": 0.95, "threshold": 0.8, "detail": "lawn", "sightings": [{"label": "intrusion", "score": 0.95, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "weapon", "state": "value", "score": 0.82, "threshold": 0.8, "detail": "", "sightings": [{"label": "weapon", "score": 0.82, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "person", "state": "value", "score": 0.9, "threshold": 0.0, "detail": "", "sightings": [{"label": "person", "score": 0.9, "box": [0.285, 0.7, 0.315, 0.8], "track_id": 1}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}', '', 2, '127.0.0.1:33449 answered with status 503', 1798864874.1975374, 1798864877.3819284, 1798864874.20875, NULL);
INSERT INTO public.outbox VALUES (4, '2a8fc191-0072-4fab-8926-e9eeac15985a', 'pending', 'desk', 'default', 'yard', '221aca39-7538-566f-9877-a94a88232a76', '["weapon"]', 0, 0, 'Weapon at Cour', '{"type": "incident", "time": "2027-01-02T04:41:14.225918Z", "title": "Weapon at Cour", "text": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view. Also seen: weapon.\nRisk 9.6 of 10. Began Sat 02 Jan 04:41:02 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "221aca39-7538-566f-9877-a94a88232a76", "revision": 2, "camera_id": "yard", "site": "default", "state": "open", "kind": "intrusion", "dangers": ["intrusion", "weapon"], "started_at": "2027-01-02T04:41:02Z", "ended_at": null, "peak_at": "2027-01-02T04:41:05Z", "peak_risk": 9.59068459536842, "summary": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.", "baseline": 0.06000000000000005, "contributions": {"intrusion": 5.738202879444587, "weapon": 3.78441083790415, "person": 0.008070878019682759}, "interactions": [{"first": "intrusion", "second": "weapon", "value": -7.48261298972272}, {"first": "intrusion", "second": "person", "value": -0.011827543637997096}, {"first": "weapon", "second": "person", "value": -0.011574887309369952}], "cues": [{"name": "intrusion", "state": "value", "score": 0.95, "threshold": 0.8, "detail": "lawn", "sightings": [{"label": "intrusion", "score": 0.95, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "weapon", "state": "value", "score": 0.82, "threshold": 0.8, "detail": "", "sightings": [{"label": "weapon", "score": 0.82, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "person", "state": "value", "score": 0.9, "threshold": 0.0, "detail": "", "sightings": [{"label": "person", "score": 0.9, "box": [0.285, 0.7, 0.315, 0.8], "track_id": 1}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}', '', 2, '127.0.0.1:33449 answered with status 503', 1798864874.212194, 1798864877.3936622, 1798864874.2259183, NULL);
INSERT INTO public.outbox VALUES (2, 'c747c22b-ba2b-4d67-949f-b45ad8f3cf7d', 'pending', 'desk', 'default', 'yard', 'ff491fd0-be46-5bf3-8cd0-8c6c7f393875', '["fire"]', 0, 0, 'Fire at Cour', '{"type": "incident", "time": "2027-01-02T04:41:14.183671Z", "title": "Fire at Cour", "text": "Something matches \"a ladder\", and what looks like fire is in view. Also seen: fire.\nRisk 9.8 of 10. Began Sat 02 Jan 04:40:50 UTC, ended Sat 02 Jan 04:40:53 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "ff491fd0-be46-5bf3-8cd0-8c6c7f393875", "revision": 3, "camera_id": "yard", "site": "default", "state": "closed", "kind": "prompt", "dangers": ["prompt", "fire"], "started_at": "2027-01-02T04:40:50Z", "ended_at": "2027-01-02T04:40:53.500000Z", "peak_at": "2027-01-02T04:40:52Z", "peak_risk": 9.839504122727272, "summary": "Something matches \"a ladder\", and what looks like fire is in view.", "baseline": 0.06000000000000005, "contributions": {"prompt": 5.574407061363635, "fire": 4.205097061363635}, "interactions": [{"first": "prompt", "second": "fire", "value": -8.384605877272726}], "cues": [{"name": "prompt", "state": "value", "score": 0.99, "threshold": 0.8, "detail": "a ladder", "sightings": [{"label": "prompt", "score": 0.99, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "fire", "state": "value", "score": 0.85, "threshold": 0.8, "detail": "", "sightings": [{"label": "fire", "score": 0.85, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}', '', 2, '127.0.0.1:33449 answered with status 503', 1798864874.1593719, 1798864877.3694246, 1798864874.1836708, NULL);
INSERT INTO public.risk_points VALUES ('yard', 5, 1798864850, 9.839504122727272);
INSERT INTO public.risk_points VALUES ('yard', 5, 1798864855, 0.06000000000000005);
INSERT INTO public.risk_points VALUES ('yard', 5, 1798864860, 9.549619789473683);
INSERT INTO public.risk_points VALUES ('yard', 5, 1798864865, 9.59068459536842);
INSERT INTO public.risk_points VALUES ('yard', 60, 1798864800, 9.839504122727272);
INSERT INTO public.risk_points VALUES ('yard', 60, 1798864860, 9.59068459536842);
INSERT INTO public.risk_points VALUES ('yard', 900, 1798864200, 9.839504122727272);
INSERT INTO public.sites VALUES ('default', '', '{}', true, false);
INSERT INTO public.sites VALUES ('north', 'Nord-Süd', '{"timezone": "Europe/Paris"}', true, false);
SELECT pg_catalog.setval('public.audit_log_id_seq', 6, true);
SELECT pg_catalog.setval('public.events_seq_seq', 14, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 4, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.cameras
    ADD CONSTRAINT cameras_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.evidence
    ADD CONSTRAINT evidence_pkey PRIMARY KEY (incident_id, kind);
ALTER TABLE ONLY public.incidents
    ADD CONSTRAINT incidents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.latest_risks
    ADD CONSTRAINT latest_risks_pkey PRIMARY KEY (camera_id);
ALTER TABLE ONLY public.logins
    ADD CONSTRAINT logins_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.outages
    ADD CONSTRAINT outages_pkey PRIMARY KEY (camera_id, target);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.risk_points
    ADD CONSTRAINT risk_points_pkey PRIMARY KEY (camera_id, step_s, time_s) INCLUDE (risk);
ALTER TABLE ONLY public.sites
    ADD CONSTRAINT sites_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.snoozes
    ADD CONSTRAINT snoozes_pkey PRIMARY KEY (id);
CREATE INDEX ix_audit_log_subject ON public.audit_log USING btree (subject);
CREATE INDEX ix_audit_log_time_s ON public.audit_log USING btree (time_s);
CREATE INDEX ix_cameras_site ON public.cameras USING btree (site);
CREATE INDEX ix_events_time_s ON public.events USING btree (time_s);
CREATE INDEX ix_evidence_on_disk ON public.evidence USING btree (stored_s) WHERE (key IS NOT NULL);
CREATE INDEX ix_incidents_camera_id ON public.incidents USING btree (camera_id, start_s, id);
CREATE INDEX ix_incidents_held ON public.incidents USING btree (held_until_s) WHERE (held_until_s IS NOT NULL);
CREATE INDEX ix_incidents_kind ON public.incidents USING btree (kind, start_s, id);
CREATE INDEX ix_incidents_review_unsent ON public.incidents USING btree (review_unsent);
CREATE INDEX ix_incidents_site ON public.incidents USING btree (site, start_s, id);
CREATE INDEX ix_incidents_start ON public.incidents USING btree (start_s, id);
CREATE INDEX ix_incidents_state ON public.incidents USING btree (state, start_s, id);
CREATE INDEX ix_incidents_unacknowledged ON public.incidents USING btree (start_s, id) WHERE (acknowledged_s IS NULL);
CREATE INDEX ix_incidents_verdict ON public.incidents USING btree (verdict, start_s, id) WHERE (verdict IS NOT NULL);
CREATE INDEX ix_logins_caller_id ON public.logins USING btree (caller_id);
CREATE INDEX ix_outbox_camera ON public.outbox USING btree (camera_id, released_s);
CREATE INDEX ix_outbox_created_s ON public.outbox USING btree (created_s);
CREATE INDEX ix_outbox_due ON public.outbox USING btree (state, due_s);
