BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE api_keys (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	sites JSON, 
	created_s DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (digest)
);
INSERT INTO "api_keys" VALUES('settings','00d94542b17f5a7d3b6b0fcf1fab28b6516e57479a776007fdde5ab53953c38d','admin','admin','null',1.79886487061689448354e+09);
INSERT INTO "api_keys" VALUES('76abd0701cd4326b','7cd36ddd505fc1b76a6b2a977799e293464aa6671661cff43b948010bff9635f','viewer','viewer','["north"]',1.79886487095247864717e+09);
CREATE TABLE audit_log (
	id INTEGER NOT NULL, 
	time_s DOUBLE NOT NULL, 
	actor_id TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	site TEXT, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "audit_log" VALUES(1,1.79886487093566751482e+09,'settings','admin','site.add','north','north','');
INSERT INTO "audit_log" VALUES(2,1.79886487094127511983e+09,'settings','admin','camera.add','yard','default','');
INSERT INTO "audit_log" VALUES(3,1.79886487094183111193e+09,'settings','admin','camera.add','dock','north','');
INSERT INTO "audit_log" VALUES(4,1.79886487095264458661e+09,'settings','admin','key.add','76abd0701cd4326b',NULL,'{"name":"viewer","role":"viewer","sites":["north"]}');
INSERT INTO "audit_log" VALUES(5,1.79886487105229854587e+09,'settings','admin','incident.review','ff491fd0-be46-5bf3-8cd0-8c6c7f393875','default','true');
INSERT INTO "audit_log" VALUES(6,1.798864871067234993e+09,'settings','admin','incident.hold','ff491fd0-be46-5bf3-8cd0-8c6c7f393875','default','3650 days');
CREATE TABLE cameras (
	id TEXT NOT NULL, 
	site TEXT NOT NULL, 
	name TEXT NOT NULL, 
	tags JSON NOT NULL, 
	rules JSON NOT NULL, 
	sealed_source TEXT NOT NULL, 
	sealed_analysis_source TEXT, 
	from_file BOOLEAN NOT NULL, 
	status TEXT NOT NULL, 
	status_since_s DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "cameras" VALUES('yard','default','Cour','[]','{"zones": [{"name": "lawn", "rule": "restricted", "polygon": [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]}], "cues": {"fire": {"sensitivity": 0.7}}, "watch_for": ["a ladder"]}','gAAAAABrOH_mB45wvcCnfJyBQGDRxNV_vnATGqtIYMqtrecQdQvSTTw7V2Xh5ohas5Q8yyUGrUlZ3mThtia5tiKygrW7bZGIar-5I_FN0_f9DGsoaEaPWEwePYCILYXfTCFlQrJHahLH',NULL,0,'online',1.79886487101772618297e+09);
INSERT INTO "cameras" VALUES('dock','north','','[]','{}','gAAAAABrOH_mzIrTtUlOwsw77Zdvb2O2m8I9YXKG8TgS4kL5FoYleIXHjB5G6k8h3JOuuyiabbLTx9rTpmGoeeY5UzEJrBmBTBUek7p6WU1Bs4rKv4pSBDU=',NULL,0,'connecting',1.79886487094173288343e+09);
CREATE TABLE events (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time_s DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	site TEXT, 
	data TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1.79886487093562793737e+09,'site','north','{"id": "north", "change": "changed"}');
INSERT INTO "events" VALUES(2,1.79886487094124650956e+09,'camera','default','{"id": "yard", "site": "default", "change": "added", "status": "connecting"}');
INSERT INTO "events" VALUES(3,1.79886487094180965427e+09,'camera','north','{"id": "dock", "site": "north", "change": "added", "status": "connecting"}');
INSERT INTO "events" VALUES(4,1.79886487096015667912e+09,'incident','default','{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":1,"camera_id":"yard","site":"default","state":"open","kind":"prompt","dangers":["prompt"],"started_at":"2027-01-02T04:40:50Z","ended_at":null,"peak_at":"2027-01-02T04:40:50Z","peak_risk":9.826709999999999,"summary":"Something matches \"a ladder\".","baseline":0.06000000000000005,"contributions":{"prompt":9.766709999999998},"interactions":[],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(5,1.79886487096596360208e+09,'incident','default','{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":2,"camera_id":"yard","site":"default","state":"open","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":null,"peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(6,1.79886487097903490072e+09,'incident','default','{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(7,1.79886487098193454739e+09,'incident','default','{"id":"221aca39-7538-566f-9877-a94a88232a76","revision":1,"camera_id":"yard","site":"default","state":"open","kind":"intrusion","dangers":["intrusion"],"started_at":"2027-01-02T04:41:02Z","ended_at":null,"peak_at":"2027-01-02T04:41:02Z","peak_risk":9.549619789473683,"summary":"A person is in the restricted zone \"lawn\".","baseline":0.06000000000000005,"contributions":{"intrusion":9.47763542105263,"person":0.011984368421051883},"interactions":[{"first":"intrusion","second":"person","value":-0.023071263157895316}],"cues":[{"name":"intrusion","state":"value","score":0.95,"threshold":0.8,"detail":"lawn","sightings":[{"label":"intrusion","score":0.95,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"person","state":"value","score":0.9,"threshold":0.0,"detail":"","sightings":[{"label":"person","score":0.9,"box":[0.285,0.7,0.315,0.8],"track_id":1}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(8,1.79886487099050712589e+09,'incident','default','{"id":"221aca39-7538-566f-9877-a94a88232a76","revision":2,"camera_id":"yard","site":"default","state":"open","kind":"intrusion","dangers":["intrusion","weapon"],"started_at":"2027-01-02T04:41:02Z","ended_at":null,"peak_at":"2027-01-02T04:41:05Z","peak_risk":9.59068459536842,"summary":"A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.","baseline":0.06000000000000005,"contributions":{"intrusion":5.738202879444587,"weapon":3.78441083790415,"person":0.008070878019682759},"interactions":[{"first":"intrusion","second":"weapon","value":-7.48261298972272},{"first":"intrusion","second":"person","value":-0.011827543637997096},{"first":"weapon","second":"person","value":-0.011574887309369952}],"cues":[{"name":"intrusion","state":"value","score":0.95,"threshold":0.8,"detail":"lawn","sightings":[{"label":"intrusion","score":0.95,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"weapon","state":"value","score":0.82,"threshold":0.8,"detail":"","sightings":[{"label":"weapon","score":0.82,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"person","state":"value","score":0.9,"threshold":0.0,"detail":"","sightings":[{"label":"person","score":0.9,"box":[0.285,0.7,0.315,0.8],"track_id":1}]}],"picture":"pending","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(9,1.79886487101776337618e+09,'camera','default','{"id": "yard", "site": "default", "change": "status", "status": "online"}');
INSERT INTO "events" VALUES(10,1.79886487102697062486e+09,'incident','default','{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(11,1.79886487103472685815e+09,'incident','default','{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"ready","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(12,1.79886487104185581204e+09,'incident','default','{"id":"221aca39-7538-566f-9877-a94a88232a76","revision":2,"camera_id":"yard","site":"default","state":"open","kind":"intrusion","dangers":["intrusion","weapon"],"started_at":"2027-01-02T04:41:02Z","ended_at":null,"peak_at":"2027-01-02T04:41:05Z","peak_risk":9.59068459536842,"summary":"A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.","baseline":0.06000000000000005,"contributions":{"intrusion":5.738202879444587,"weapon":3.78441083790415,"person":0.008070878019682759},"interactions":[{"first":"intrusion","second":"weapon","value":-7.48261298972272},{"first":"intrusion","second":"person","value":-0.011827543637997096},{"first":"weapon","second":"person","value":-0.011574887309369952}],"cues":[{"name":"intrusion","state":"value","score":0.95,"threshold":0.8,"detail":"lawn","sightings":[{"label":"intrusion","score":0.95,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"weapon","state":"value","score":0.82,"threshold":0.8,"detail":"","sightings":[{"label":"weapon","score":0.82,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"person","state":"value","score":0.9,"threshold":0.0,"detail":"","sightings":[{"label":"person","score":0.9,"box":[0.285,0.7,0.315,0.8],"track_id":1}]}],"picture":"ready","clip":"pending","acknowledged_at":null,"acknowledged_by":null,"verdict":null,"note":"","reviewed_at":null,"reviewed_by":null,"held_until":null}');
INSERT INTO "events" VALUES(13,1.79886487105418109888e+09,'incident','default','{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"ready","acknowledged_at":"2027-01-02T04:41:11.052213Z","acknowledged_by":"admin","verdict":true,"note":"Brûlé; called the brigade","reviewed_at":"2027-01-02T04:41:11.052233Z","reviewed_by":"admin","held_until":"2027-02-01T04:41:11.052244Z"}');
INSERT INTO "events" VALUES(14,1.79886487106862640377e+09,'incident','default','{"id":"ff491fd0-be46-5bf3-8cd0-8c6c7f393875","revision":3,"camera_id":"yard","site":"default","state":"closed","kind":"prompt","dangers":["prompt","fire"],"started_at":"2027-01-02T04:40:50Z","ended_at":"2027-01-02T04:40:53.500000Z","peak_at":"2027-01-02T04:40:52Z","peak_risk":9.839504122727272,"summary":"Something matches \"a ladder\", and what looks like fire is in view.","baseline":0.06000000000000005,"contributions":{"prompt":5.574407061363635,"fire":4.205097061363635},"interactions":[{"first":"prompt","second":"fire","value":-8.384605877272726}],"cues":[{"name":"prompt","state":"value","score":0.99,"threshold":0.8,"detail":"a ladder","sightings":[{"label":"prompt","score":0.99,"box":[0.1,0.1,0.2,0.2],"track_id":0}]},{"name":"fire","state":"value","score":0.85,"threshold":0.8,"detail":"","sightings":[{"label":"fire","score":0.85,"box":[0.1,0.1,0.2,0.2],"track_id":0}]}],"picture":"ready","clip":"ready","acknowledged_at":"2027-01-02T04:41:11.052213Z","acknowledged_by":"admin","verdict":true,"note":"Brûlé; called the brigade","reviewed_at":"2027-01-02T04:41:11.052233Z","reviewed_by":"admin","held_until":"2036-12-30T04:41:11.067188Z"}');
CREATE TABLE evidence (
	incident_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	state TEXT NOT NULL, 
	"key" TEXT, 
	stored_s DOUBLE NOT NULL, 
	PRIMARY KEY (incident_id, kind)
);
INSERT INTO "evidence" VALUES('ff491fd0-be46-5bf3-8cd0-8c6c7f393875','picture','ready','ff491fd0-be46-5bf3-8cd0-8c6c7f393875.jpg',1.7988648710215404034e+09);
INSERT INTO "evidence" VALUES('ff491fd0-be46-5bf3-8cd0-8c6c7f393875','clip','ready','ff491fd0-be46-5bf3-8cd0-8c6c7f393875.mp4',1.79886487103302764893e+09);
INSERT INTO "evidence" VALUES('221aca39-7538-566f-9877-a94a88232a76','picture','ready','221aca39-7538-566f-9877-a94a88232a76.jpg',1.7988648710406787395e+09);
CREATE TABLE incidents (
	id TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	camera_id TEXT NOT NULL, 
	site TEXT NOT NULL, 
	state TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	start_s DOUBLE NOT NULL, 
	end_s DOUBLE NOT NULL, 
	peak_risk DOUBLE NOT NULL, 
	summary TEXT NOT NULL, 
	message BLOB NOT NULL, 
	heard_s DOUBLE NOT NULL, 
	acknowledged_s DOUBLE, 
	acknowledged_by TEXT, 
	verdict BOOLEAN, 
	note TEXT NOT NULL, 
	reviewed_s DOUBLE, 
	reviewed_by TEXT, 
	review_unsent BOOLEAN NOT NULL, 
	held_until_s DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "incidents" VALUES('ff491fd0-be46-5bf3-8cd0-8c6c7f393875',3,'yard','default','closed','prompt',1798864850.0,1798864853.5,9.83950412272727170659e+00,'Something matches "a ladder", and what looks like fire is in view.',X'0A2466663439316664302D626534362D356266332D386364302D38633663376633393338373510031A0479617264220764656661756C742802320670726F6D707439000080F41FCEDA4141000060F51FCEDA4149000000F51FCEDA41510DF1FF7BD3AD234059C01E85EB51B8AE3F620F0A0466697265110540CCF604D2104062110A0670726F6D707411D6975C5D314C16406A42536F6D657468696E67206D617463686573202261206C6164646572222C20616E642077686174206C6F6F6B73206C696B65206669726520697320696E20766965772E724B0A0670726F6D7074100119AE47E17A14AEEF3F219A9999999999E93F2A230A0670726F6D707415A4707D3F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E320861206C6164646572723D0A0466697265100119333333333333EB3F219A9999999999E93F2A210A0466697265159A99593F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E7A0670726F6D70747A04666972658201170A0670726F6D707412046669726519B478C10FEBC420C092015F09000080F41FCEDA4111000080F41FCEDA411A4B0A0670726F6D7074100119AE47E17A14AEEF3F219A9999999999E93F2A230A0670726F6D707415A4707D3F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E320861206C616464657292015109000000F51FCEDA4111000000F51FCEDA411A3D0A0466697265100119333333333333EB3F219A9999999999E93F2A210A0466697265159A99593F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E',1.7988648709766278267e+09,1.79886487105221343045e+09,'admin',1,'Brûlé; called the brigade',1.79886487105223250382e+09,'admin',1,2.1142248710671877861e+09);
INSERT INTO "incidents" VALUES('221aca39-7538-566f-9877-a94a88232a76',2,'yard','default','open','intrusion',1798864862.0,1798864865.0,9.59068459536842,'A person is in the restricted zone "lawn", and what looks like a weapon is in view.',X'0A2432323161636133392D373533382D353636662D393837372D61393461383832333261373610021A0479617264220764656661756C7428013209696E74727573696F6E39000080F71FCEDA4141000040F81FCEDA4149000040F81FCEDA41517BB716366E2E234059C01E85EB51B8AE3F62110A06776561706F6E1106697B3079460E4062110A06706572736F6E11000628E97687803F62140A09696E74727573696F6E11311CA474EBF316406A534120706572736F6E20697320696E207468652072657374726963746564207A6F6E6520226C61776E222C20616E642077686174206C6F6F6B73206C696B65206120776561706F6E20697320696E20766965772E724D0A09696E74727573696F6E100119666666666666EE3F219A9999999999E93F2A260A09696E74727573696F6E153333733F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E32046C61776E72410A06776561706F6E1001193D0AD7A3703DEA3F219A9999999999E93F2A230A06776561706F6E1585EB513F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E723A0A06706572736F6E100119CDCCCCCCCCCCEC3F2A250A06706572736F6E156666663F1A140D85EB913E153333333F1DAE47A13E25CDCC4C3F20017A09696E74727573696F6E7A06776561706F6E82011C0A09696E74727573696F6E1206776561706F6E197BEF7D1932EE1DC082011C0A09696E74727573696F6E1206706572736F6E19000CF0080A3988BF8201190A06776561706F6E1206706572736F6E1900CB961393B487BF92016109000080F71FCEDA4111000080F71FCEDA411A4D0A09696E74727573696F6E100119666666666666EE3F219A9999999999E93F2A260A09696E74727573696F6E153333733F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E32046C61776E92015509000040F81FCEDA4111000040F81FCEDA411A410A06776561706F6E1001193D0AD7A3703DEA3F219A9999999999E93F2A230A06776561706F6E1585EB513F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E',1.79886487098960018158e+09,NULL,NULL,NULL,'',NULL,NULL,0,NULL);
CREATE TABLE latest_risks (
	camera_id TEXT NOT NULL, 
	risk DOUBLE, 
	average DOUBLE, 
	expires_s DOUBLE NOT NULL, 
	heard_s DOUBLE NOT NULL, 
	message BLOB NOT NULL, 
	PRIMARY KEY (camera_id)
);
INSERT INTO "latest_risks" VALUES('yard',9.59068459536842,6.67308275255204641496e+00,1798864875.5,1.79886487095584392554e+09,X'0A0479617264120764656661756C7419000060F81FCEDA41217BB716366E2E2340290000E0FA1FCEDA4130013A4D0A09696E74727573696F6E100119666666666666EE3F219A9999999999E93F2A260A09696E74727573696F6E153333733F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E32046C61776E3A410A06776561706F6E1001193D0AD7A3703DEA3F219A9999999999E93F2A230A06776561706F6E1585EB513F1A140DCDCCCC3D15CDCCCC3D1DCDCC4C3E25CDCC4C3E3A3A0A06706572736F6E100119CDCCCCCCCCCCEC3F2A250A06706572736F6E156666663F1A140D85EB913E153333333F1DAE47A13E25CDCC4C3F20013A0D0A09737573706963696F6E1001');
CREATE TABLE logins (
	digest TEXT NOT NULL, 
	caller_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	sites JSON, 
	expires_s DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE outages (
	camera_id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	PRIMARY KEY (camera_id, target)
);
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	state TEXT NOT NULL, 
	target TEXT NOT NULL, 
	site TEXT NOT NULL, 
	camera_id TEXT, 
	incident_id TEXT, 
	kinds JSON NOT NULL, 
	after_s DOUBLE NOT NULL, 
	cooldown_s DOUBLE NOT NULL, 
	title TEXT NOT NULL, 
	content JSON NOT NULL, 
	refused TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	error TEXT, 
	created_s DOUBLE NOT NULL, 
	due_s DOUBLE NOT NULL, 
	released_s DOUBLE, 
	sent_s DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "outbox" VALUES(1,'8dc0965b-a8d6-4c35-8897-c8d234287f7e','pending','desk','default','yard','ff491fd0-be46-5bf3-8cd0-8c6c7f393875','["prompt"]',0.0,0.0,'Watched-for thing at Cour','{"type": "incident", "time": "2027-01-02T04:41:10.964115Z", "title": "Watched-for thing at Cour", "text": "Something matches \"a ladder\", and what looks like fire is in view. Also seen: fire.\nRisk 9.8 of 10. Began Sat 02 Jan 04:40:50 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "ff491fd0-be46-5bf3-8cd0-8c6c7f393875", "revision": 2, "camera_id": "yard", "site": "default", "state": "open", "kind": "prompt", "dangers": ["prompt", "fire"], "started_at": "2027-01-02T04:40:50Z", "ended_at": null, "peak_at": "2027-01-02T04:40:52Z", "peak_risk": 9.839504122727272, "summary": "Something matches \"a ladder\", and what looks like fire is in view.", "baseline": 0.06000000000000005, "contributions": {"prompt": 5.574407061363635, "fire": 4.205097061363635}, "interactions": [{"first": "prompt", "second": "fire", "value": -8.384605877272726}], "cues": [{"name": "prompt", "state": "value", "score": 0.99, "threshold": 0.8, "detail": "a ladder", "sightings": [{"label": "prompt", "score": 0.99, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "fire", "state": "value", "score": 0.85, "threshold": 0.8, "detail": "", "sightings": [{"label": "fire", "score": 0.85, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}','',2,'127.0.0.1:33449 answered with status 503',1.79886487096046590802e+09,1.7988648740997419357e+09,1.79886487096411490436e+09,NULL);
INSERT INTO "outbox" VALUES(2,'5496c54f-9681-4c49-921a-5425702357bb','pending','desk','default','yard','ff491fd0-be46-5bf3-8cd0-8c6c7f393875','["fire"]',0.0,0.0,'Fire at Cour','{"type": "incident", "time": "2027-01-02T04:41:10.977816Z", "title": "Fire at Cour", "text": "Something matches \"a ladder\", and what looks like fire is in view. Also seen: fire.\nRisk 9.8 of 10. Began Sat 02 Jan 04:40:50 UTC, ended Sat 02 Jan 04:40:53 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "ff491fd0-be46-5bf3-8cd0-8c6c7f393875", "revision": 3, "camera_id": "yard", "site": "default", "state": "closed", "kind": "prompt", "dangers": ["prompt", "fire"], "started_at": "2027-01-02T04:40:50Z", "ended_at": "2027-01-02T04:40:53.500000Z", "peak_at": "2027-01-02T04:40:52Z", "peak_risk": 9.839504122727272, "summary": "Something matches \"a ladder\", and what looks like fire is in view.", "baseline": 0.06000000000000005, "contributions": {"prompt": 5.574407061363635, "fire": 4.205097061363635}, "interactions": [{"first": "prompt", "second": "fire", "value": -8.384605877272726}], "cues": [{"name": "prompt", "state": "value", "score": 0.99, "threshold": 0.8, "detail": "a ladder", "sightings": [{"label": "prompt", "score": 0.99, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "fire", "state": "value", "score": 0.85, "threshold": 0.8, "detail": "", "sightings": [{"label": "fire", "score": 0.85, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}','',2,'127.0.0.1:33449 answered with status 503',1798864870.96623,1.79886487410721373561e+09,1.79886487097781610491e+09,NULL);
INSERT INTO "outbox" VALUES(3,'b987abae-b38c-477d-a57d-2631e7b2209d','pending','desk','default','yard','221aca39-7538-566f-9877-a94a88232a76','["intrusion"]',0.0,0.0,'Intrusion at Cour','{"type": "incident", "time": "2027-01-02T04:41:10.999935Z", "title": "Intrusion at Cour", "text": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view. Also seen: weapon.\nRisk 9.6 of 10. Began Sat 02 Jan 04:41:02 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "221aca39-7538-566f-9877-a94a88232a76", "revision": 2, "camera_id": "yard", "site": "default", "state": "open", "kind": "intrusion", "dangers": ["intrusion", "weapon"], "started_at": "2027-01-02T04:41:02Z", "ended_at": null, "peak_at": "2027-01-02T04:41:05Z", "peak_risk": 9.59068459536842, "summary": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.", "baseline": 0.06000000000000005, "contributions": {"intrusion": 5.738202879444587, "weapon": 3.78441083790415, "person": 0.008070878019682759}, "interactions": [{"first": "intrusion", "second": "weapon", "value": -7.48261298972272}, {"first": "intrusion", "second": "person", "value": -0.011827543637997096}, {"first": "weapon", "second": "person", "value": -0.011574887309369952}], "cues": [{"name": "intrusion", "state": "value", "score": 0.95, "threshold": 0.8, "detail": "lawn", "sightings": [{"label": "intrusion", "score": 0.95, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "weapon", "state": "value", "score": 0.82, "threshold": 0.8, "detail": "", "sightings": [{"label": "weapon", "score": 0.82, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "person", "state": "value", "score": 0.9, "threshold": 0.0, "detail": "", "sightings": [{"label": "person", "score": 0.9, "box": [0.285, 0.7, 0.315, 0.8], "track_id": 1}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}','',2,'127.0.0.1:33449 answered with status 503',1.79886487098218941687e+09,1.79886487411418342593e+09,1.79886487099993467326e+09,NULL);
INSERT INTO "outbox" VALUES(4,'17300b5c-6ccc-467d-8ae4-1d5f501d881d','pending','desk','default','yard','221aca39-7538-566f-9877-a94a88232a76','["weapon"]',0.0,0.0,'Weapon at Cour','{"type": "incident", "time": "2027-01-02T04:41:10.999935Z", "title": "Weapon at Cour", "text": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view. Also seen: weapon.\nRisk 9.6 of 10. Began Sat 02 Jan 04:41:02 UTC.", "url": null, "site": "default", "cameras": ["yard"], "incident": {"id": "221aca39-7538-566f-9877-a94a88232a76", "revision": 2, "camera_id": "yard", "site": "default", "state": "open", "kind": "intrusion", "dangers": ["intrusion", "weapon"], "started_at": "2027-01-02T04:41:02Z", "ended_at": null, "peak_at": "2027-01-02T04:41:05Z", "peak_risk": 9.59068459536842, "summary": "A person is in the restricted zone \"lawn\", and what looks like a weapon is in view.", "baseline": 0.06000000000000005, "contributions": {"intrusion": 5.738202879444587, "weapon": 3.78441083790415, "person": 0.008070878019682759}, "interactions": [{"first": "intrusion", "second": "weapon", "value": -7.48261298972272}, {"first": "intrusion", "second": "person", "value": -0.011827543637997096}, {"first": "weapon", "second": "person", "value": -0.011574887309369952}], "cues": [{"name": "intrusion", "state": "value", "score": 0.95, "threshold": 0.8, "detail": "lawn", "sightings": [{"label": "intrusion", "score": 0.95, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "weapon", "state": "value", "score": 0.82, "threshold": 0.8, "detail": "", "sightings": [{"label": "weapon", "score": 0.82, "box": [0.1, 0.1, 0.2, 0.2], "track_id": 0}]}, {"name": "person", "state": "value", "score": 0.9, "threshold": 0.0, "detail": "", "sightings": [{"label": "person", "score": 0.9, "box": [0.285, 0.7, 0.315, 0.8], "track_id": 1}]}], "picture": "pending", "clip": "pending", "acknowledged_at": null, "acknowledged_by": null, "verdict": null, "note": "", "reviewed_at": null, "reviewed_by": null, "held_until": null}, "earlier_incidents": []}','',2,'127.0.0.1:33449 answered with status 503',1.79886487099079060551e+09,1.79886487412049484247e+09,1.79886487099993467326e+09,NULL);
CREATE TABLE risk_points (
	camera_id TEXT NOT NULL, 
	step_s INTEGER NOT NULL, 
	time_s DOUBLE NOT NULL, 
	risk DOUBLE NOT NULL, 
	PRIMARY KEY (camera_id, step_s, time_s)
)
 WITHOUT ROWID

;
INSERT INTO "risk_points" VALUES('yard',5,1798864850.0,9.83950412272727170659e+00);
INSERT INTO "risk_points" VALUES('yard',5,1798864855.0,6.00000000000000532907e-02);
INSERT INTO "risk_points" VALUES('yard',5,1798864860.0,9.5496197894736827294e+00);
INSERT INTO "risk_points" VALUES('yard',5,1798864865.0,9.59068459536842);
INSERT INTO "risk_points" VALUES('yard',60,1798864800.0,9.83950412272727170659e+00);
INSERT INTO "risk_points" VALUES('yard',60,1798864860.0,9.59068459536842);
INSERT INTO "risk_points" VALUES('yard',900,1798864200.0,9.83950412272727170659e+00);
CREATE TABLE sites (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	rules JSON NOT NULL, 
	armed BOOLEAN NOT NULL, 
	from_file BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "sites" VALUES('default','','{}',1,0);
INSERT INTO "sites" VALUES('north','Nord-Süd','{"timezone": "Europe/Paris"}',1,0);
CREATE TABLE snoozes (
	id TEXT NOT NULL, 
	site TEXT, 
	camera_id TEXT, 
	kind TEXT, 
	until_s DOUBLE NOT NULL, 
	created_by TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX ix_audit_log_subject ON audit_log (subject);
CREATE INDEX ix_audit_log_time_s ON audit_log (time_s);
CREATE INDEX ix_cameras_site ON cameras (site);
CREATE INDEX ix_events_time_s ON events (time_s);
CREATE INDEX ix_evidence_on_disk ON evidence (stored_s) WHERE key IS NOT NULL;
CREATE INDEX ix_incidents_camera_id ON incidents (camera_id, start_s, id);
CREATE INDEX ix_incidents_held ON incidents (held_until_s) WHERE held_until_s IS NOT NULL;
CREATE INDEX ix_incidents_kind ON incidents (kind, start_s, id);
CREATE INDEX ix_incidents_review_unsent ON incidents (review_unsent);
CREATE INDEX ix_incidents_site ON incidents (site, start_s, id);
CREATE INDEX ix_incidents_start ON incidents (start_s, id);
CREATE INDEX ix_incidents_state ON incidents (state, start_s, id);
CREATE INDEX ix_incidents_unacknowledged ON incidents (start_s, id) WHERE acknowledged_s IS NULL;
CREATE INDEX ix_incidents_verdict ON incidents (verdict, start_s, id) WHERE verdict IS NOT NULL;
CREATE INDEX ix_logins_caller_id ON logins (caller_id);
CREATE INDEX ix_outbox_camera ON outbox (camera_id, released_s);
CREATE INDEX ix_outbox_created_s ON outbox (created_s);
CREATE INDEX ix_outbox_due ON outbox (state, due_s);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',14);
COMMIT;
