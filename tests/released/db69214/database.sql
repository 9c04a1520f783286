PRAGMA journal_mode = wal;
PRAGMA user_version = 0;
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('01a2f7c1-6690-70f7-9be0-7656fb82b5a6','1',1799452976785,1799452976785,'agentkit');
CREATE TABLE bookings (
	id INTEGER NOT NULL, 
	owner TEXT NOT NULL, 
	title TEXT NOT NULL, 
	people INTEGER, 
	series BOOLEAN NOT NULL, 
	version INTEGER NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "bookings" VALUES(1,'alice','Standup',NULL,1,1,'2027-03-10 09:00:00.000000');
INSERT INTO "bookings" VALUES(2,'team:bob','Review',NULL,0,1,'2027-03-10 09:00:00.000000');
CREATE TABLE busy_times (
	calendar INTEGER NOT NULL, 
	starts BIGINT NOT NULL, 
	ends BIGINT NOT NULL, 
	title TEXT NOT NULL, 
	FOREIGN KEY(calendar) REFERENCES imports (calendar) ON DELETE CASCADE
);
CREATE TABLE calendars (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	capacity INTEGER NOT NULL, 
	features TEXT NOT NULL, 
	near TEXT NOT NULL, 
	floor TEXT NOT NULL, 
	timezone TEXT NOT NULL, 
	sample BOOLEAN NOT NULL, 
	retired BOOLEAN NOT NULL, 
	owner TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT calendar_names UNIQUE (kind, "key")
);
INSERT INTO "calendars" VALUES(1,'room','a101','A101',10,'whiteboard','','1','',1,0,'');
INSERT INTO "calendars" VALUES(2,'room','b202','B202',20,'projector','pantry','2','',1,0,'');
INSERT INTO "calendars" VALUES(3,'room','c303','C303',5,'video','','3','',1,0,'');
CREATE TABLE conversations (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	name TEXT NOT NULL, 
	workspace TEXT NOT NULL, 
	title TEXT NOT NULL, 
	length INTEGER NOT NULL, 
	epoch INTEGER NOT NULL, 
	created DATETIME NOT NULL, 
	updated DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT conversation_names UNIQUE (owner, name)
);
INSERT INTO "conversations" VALUES('f51220ae7a2da3ba5e336645f691e8f6','alice','chat','@ROOT@/workspace','Remember my manager',30,4,'2027-01-09 00:02:06.429919','2027-01-09 00:02:15.357395');
INSERT INTO "conversations" VALUES('2dfca2abfa9b678cf0140b0336d05d77','alice','delegation','@ROOT@/workspace','Delegate a check',19,1,'2027-01-09 00:02:18.570517','2027-01-09 00:02:18.877712');
INSERT INTO "conversations" VALUES('250d654f9e10f17eea22568a04da3ab7','alice','error','@ROOT@/workspace','Trigger a model error',3,1,'2027-01-09 00:02:21.175993','2027-01-09 00:02:21.365730');
INSERT INTO "conversations" VALUES('07bba516418c331acbfa42c095ccea7c','alice','limit','@ROOT@/workspace','Read the plan',6,1,'2027-01-09 00:02:24.078892','2027-01-09 00:02:24.222047');
INSERT INTO "conversations" VALUES('f7493238f9fc692d2502b0c01f4b9144','alice','undone','@ROOT@/workspace','Create a note',12,2,'2027-01-09 00:02:26.395544','2027-01-09 00:02:27.970627');
INSERT INTO "conversations" VALUES('cf11a899e5ea145d75ca6fdeb832087b','alice','edit','@ROOT@/workspace','Edit the plan',11,1,'2027-01-09 00:02:30.432700','2027-01-09 00:02:30.642825');
INSERT INTO "conversations" VALUES('185ca4c9a43ea4977fce3d8c04fab208','alice','delete','@ROOT@/workspace','Delete the draft',11,1,'2027-01-09 00:02:32.860962','2027-01-09 00:02:33.053354');
INSERT INTO "conversations" VALUES('87015682efdc45658e6ccc0413868768','alice','move','@ROOT@/workspace','Move the report',11,1,'2027-01-09 00:02:35.461538','2027-01-09 00:02:35.664757');
INSERT INTO "conversations" VALUES('5e1d4b5160c108154eec2a41c71d3ca1','alice','booking','@ROOT@/workspace','Book the standup',10,1,'2027-01-09 00:02:37.952497','2027-01-09 00:02:38.393326');
INSERT INTO "conversations" VALUES('2d63a14145cfe592c5de906ce933275e','alice','waiting-edit','@ROOT@/workspace','Change the port',7,1,'2027-01-09 00:02:40.644892','2027-01-09 00:02:40.797129');
INSERT INTO "conversations" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d','alice','crash','@ROOT@/workspace','Send the invoice',7,1,'2027-01-09 00:02:43.026051','2027-01-09 00:02:43.194400');
INSERT INTO "conversations" VALUES('a75151b3b4c949e1eae69d524122d6b4','alice','memory','@ROOT@/workspace','',6,1,'2027-01-09 00:02:44.696905','2027-01-09 00:02:44.792827');
INSERT INTO "conversations" VALUES('ff3f1d00d9b06fd76990eae8b1740916','alice','scale','@ROOT@/workspace','',6,1,'2027-01-09 00:02:45.958976','2027-01-09 00:02:46.006407');
INSERT INTO "conversations" VALUES('7efc8cab8005429c205664e9b6950912','alice','overload','@ROOT@/workspace','',6,1,'2027-01-09 00:02:47.202124','2027-01-09 00:02:47.254217');
INSERT INTO "conversations" VALUES('e79398472097a1e4c4fbf51a0a624661','alice','autopilot-host-27251-b98c','@ROOT@/workspace','',6,1,'2027-01-09 00:02:48.819026','2027-01-09 00:02:48.845758');
INSERT INTO "conversations" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8','team:bob','team','@ROOT@/workspace','Book the review',23,4,'2027-01-09 00:02:57.345582','2027-01-09 00:02:57.663118');
INSERT INTO "conversations" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e','team:bob','task-e089fb8335ef','@ROOT@/workspace','Check web',7,1,'2027-01-09 00:02:57.687923','2027-01-09 00:02:58.025540');
INSERT INTO "conversations" VALUES('3616239bc97ee86c47f388238ad4c388','team:bob','task-1896e55b0ac5','@ROOT@/workspace','Book the retro',6,1,'2027-01-09 00:02:58.107649','2027-01-09 00:02:58.354752');
INSERT INTO "conversations" VALUES('5101d17fd9913a60ae58a858538f42d9','alice','task-c22e6edae69f','@ROOT@/workspace','',0,0,'2027-01-09 00:02:59.710815','2027-01-09 00:02:59.710815');
INSERT INTO "conversations" VALUES('465cec7065fad0e155aa5115764f5940','alice','waiting-booking','@ROOT@/workspace','Book the interview',7,1,'2027-01-09 00:03:02.046012','2027-01-09 00:03:02.315113');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE episodes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	owner TEXT NOT NULL, 
	workspace TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	turn INTEGER NOT NULL, 
	created DATETIME NOT NULL, 
	words TEXT NOT NULL, 
	weight INTEGER NOT NULL, 
	example JSON NOT NULL, 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "episodes" VALUES(1,'team:bob','@ROOT@/workspace','e5d7e33764a13c8f42689fb5c5ff6d8e',1,'2027-03-10 09:00:00.000000','check web',0,'{"request": "Check web", "calls": [{"tool": "get_metrics", "args": {"service": "web"}}]}');
CREATE TABLE events (
	conversation TEXT NOT NULL, 
	sequence INTEGER NOT NULL, 
	turn INTEGER NOT NULL, 
	parent TEXT, 
	owner TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (conversation, sequence), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',1,1,NULL,'alice','2027-01-09 00:02:06.438317','Message',1,'{"text":"Remember my manager","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',2,1,NULL,'alice','2027-01-09 00:02:06.577186','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0097,"tools":["remember"],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',3,1,NULL,'alice','2027-01-09 00:02:06.578166','Reply',1,'{"text":"","calls":[{"id":"call_88aa213e","tool":"remember","args":{"fact":"My manager is Helen"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',4,1,NULL,'alice','2027-01-09 00:02:06.597032','Change',1,'{"id":"call_88aa213e","tool":"remember","args":{"fact":"My manager is Helen"},"asked":{"fact":"My manager is Helen"},"preview":"Remember: \"My manager is Helen\"","workspace":"@ROOT@/workspace","diff":"","state":[],"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',5,1,NULL,'alice','2027-01-09 00:02:06.597570','Approval',1,'{"id":"call_88aa213e","approved":true,"reason":""}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',6,1,NULL,'alice','2027-01-09 00:02:06.602323','Outcome',1,'{"id":"call_88aa213e","tool":"remember","args":{"fact":"My manager is Helen"},"status":"ok","result":{"memories":[{"id":"M1","text":"My manager is Helen","workspace":"","created":"2027-03-10T09:00:00+00:00"}],"replaced":[]},"message":"","view":{"text":"I will remember M1 \"My manager is Helen\".","columns":[],"rows":[],"body":""},"seconds":0.0041,"repeat":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',7,1,NULL,'alice','2027-01-09 00:02:06.623177','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0101,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',8,1,NULL,'alice','2027-01-09 00:02:06.624046','Reply',1,'{"text":"Noted.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',9,1,NULL,'alice','2027-01-09 00:02:06.625357','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',10,10,NULL,'alice','2027-01-09 00:02:08.905708','Message',1,'{"text":"Who is my manager? See @app.ini","workspace":"@ROOT@/workspace","attachments":{"app.ini":"port = 8080\n"},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',11,10,NULL,'alice','2027-01-09 00:02:09.077109','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',12,10,NULL,'alice','2027-01-09 00:02:09.091042','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0131,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',13,10,NULL,'alice','2027-01-09 00:02:09.092062','Reply',1,'{"text":"Helen.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',14,10,NULL,'alice','2027-01-09 00:02:09.094948','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',15,15,NULL,'alice','2027-01-09 00:02:11.818296','Message',1,'{"text":"Read the plan","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',16,15,NULL,'alice','2027-01-09 00:02:11.926937','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0089,"tools":["checklist"],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',17,15,NULL,'alice','2027-01-09 00:02:11.928124','Reply',1,'{"text":"","calls":[{"id":"call_bc8669e7","tool":"checklist","args":{"steps":["Read the plan","Read the budget"]},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',18,15,NULL,'alice','2027-01-09 00:02:11.931504','Outcome',1,'{"id":"call_bc8669e7","tool":"checklist","args":{"steps":["Read the plan","Read the budget"]},"status":"ok","result":{"text":"[ ] Read the plan\n[ ] Read the budget","open":["Read the plan","Read the budget"]},"message":"","view":{"text":"2 to go. Next: Read the plan","columns":[],"rows":[],"body":"[ ] Read the plan\n[ ] Read the budget"},"seconds":0.0004,"repeat":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',19,15,NULL,'alice','2027-01-09 00:02:11.940598','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0063,"tools":["read_file"],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',20,15,NULL,'alice','2027-01-09 00:02:11.941232','Reply',1,'{"text":"","calls":[{"id":"call_17b7c631","tool":"read_file","args":{"path":"plan.md"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',21,15,NULL,'alice','2027-01-09 00:02:11.945817','Outcome',1,'{"id":"call_17b7c631","tool":"read_file","args":{"path":"plan.md"},"status":"ok","result":{"path":"plan.md","text":"The launch is on Monday.\n","start_line":1,"lines":1,"more":false,"truncated":false},"message":"","view":{"text":"plan.md (1 line):","columns":[],"rows":[],"body":"The launch is on Monday.\n"},"seconds":0.0022,"repeat":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',22,15,NULL,'alice','2027-01-09 00:02:11.955013','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0062,"tools":["read_file"],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',23,15,NULL,'alice','2027-01-09 00:02:11.955755','Reply',1,'{"text":"","calls":[{"id":"call_f1ab5729","tool":"read_file","args":{"path":"missing.md"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',24,15,NULL,'alice','2027-01-09 00:02:11.961058','Outcome',1,'{"id":"call_f1ab5729","tool":"read_file","args":{"path":"missing.md"},"status":"error","result":null,"message":"There is no file missing.md.","view":null,"seconds":0.0034,"repeat":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',25,15,NULL,'alice','2027-01-09 00:02:11.975639','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0115,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',26,15,NULL,'alice','2027-01-09 00:02:11.977702','Reply',1,'{"text":"The launch is on Monday.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',27,15,NULL,'alice','2027-01-09 00:02:11.981380','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',28,15,'summary','alice','2027-01-09 00:02:15.351803','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0137,"tools":["summary"],"estimated":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',29,15,'summary','alice','2027-01-09 00:02:15.356304','Reply',1,'{"text":"Alice is planning the launch.","calls":[],"reasoning":"","model":"","extra":{},"rendered":false}');
INSERT INTO "events" VALUES('f51220ae7a2da3ba5e336645f691e8f6',30,15,NULL,'alice','2027-01-09 00:02:15.357395','Summary',1,'{"text":"Alice is planning the launch.","before":16,"ids":{"checklist":"still open: Read the plan; Read the budget"}}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',1,1,NULL,'alice','2027-01-09 00:02:18.584930','Message',1,'{"text":"Delegate a check","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',2,1,NULL,'alice','2027-01-09 00:02:18.738484','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',3,1,NULL,'alice','2027-01-09 00:02:18.753508','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0142,"tools":["delegate"],"estimated":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',4,1,NULL,'alice','2027-01-09 00:02:18.754628','Reply',1,'{"text":"","calls":[{"id":"call_d4527fa8","tool":"delegate","args":{"tasks":[{"agent":"ops","task":"Check web"}]},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',5,1,'call_d4527fa8','alice','2027-01-09 00:02:18.767424','Reply',1,'{"text":"","calls":[{"id":"task_a9e19f060c28","tool":"agent:ops","args":{"task":"Check web"},"problem":"","extra":{}}],"reasoning":"","model":"","extra":{},"rendered":true}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',6,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.768222','Handoff',1,'{"sender":"main","recipient":"ops","text":"Check web"}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',7,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.768740','Message',1,'{"text":"Check web","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"","direct":false,"now":""}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',8,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.773771','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',9,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.780789','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0064,"tools":["delegate"],"estimated":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',10,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.781473','Reply',1,'{"text":"","calls":[{"id":"call_bd6e22e9","tool":"get_metrics","args":{"service":"web"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',11,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.830573','Outcome',1,'{"id":"call_bd6e22e9","tool":"get_metrics","args":{"service":"web"},"status":"ok","result":{"services":[{"service":"web","replicas":3,"ready":3,"cpu":44.47,"memory":41.12,"request_rate":133.41,"error_rate":0.2,"on_backup":false,"health":"healthy","findings":[]}],"place":"the simulator","simulated":true},"message":"","view":{"text":"web is healthy. It has 3 replicas: CPU 44%, memory 41%, requests 133/s, errors 0.2%. (Simulated.)","columns":[],"rows":[],"body":""},"seconds":0.0471,"repeat":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',12,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.843789','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0055,"tools":["delegate"],"estimated":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',13,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.849275','Reply',1,'{"text":"web has been checked.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',14,1,'task_a9e19f060c28','alice','2027-01-09 00:02:18.851137','Handoff',1,'{"sender":"ops","recipient":"main","text":"web has been checked."}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',15,1,'call_d4527fa8','alice','2027-01-09 00:02:18.851613','Outcome',1,'{"id":"task_a9e19f060c28","tool":"agent:ops","args":{"task":"Check web"},"status":"ok","result":{"agent":"ops","task":"Check web","status":"done","output":"web has been checked."},"message":"","view":{"text":"web has been checked.","columns":[],"rows":[],"body":""},"seconds":0.0834,"repeat":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',16,1,NULL,'alice','2027-01-09 00:02:18.852145','Outcome',1,'{"id":"call_d4527fa8","tool":"delegate","args":{"tasks":[{"agent":"ops","task":"Check web"}]},"status":"ok","result":{"results":[{"agent":"ops","task":"Check web","status":"done","output":"web has been checked."}]},"message":"","view":{"text":"1 of 1 tasks done.","columns":[],"rows":[],"body":"ops (done): web has been checked."},"seconds":0.0933,"repeat":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',17,1,NULL,'alice','2027-01-09 00:02:18.870040','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0113,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',18,1,NULL,'alice','2027-01-09 00:02:18.871188','Reply',1,'{"text":"The check is complete.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('2dfca2abfa9b678cf0140b0336d05d77',19,1,NULL,'alice','2027-01-09 00:02:18.877712','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('250d654f9e10f17eea22568a04da3ab7',1,1,NULL,'alice','2027-01-09 00:02:21.188939','Message',1,'{"text":"Trigger a model error","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('250d654f9e10f17eea22568a04da3ab7',2,1,NULL,'alice','2027-01-09 00:02:21.349851','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('250d654f9e10f17eea22568a04da3ab7',3,1,NULL,'alice','2027-01-09 00:02:21.365730','Ended',1,'{"status":"error","message":"http://127.0.0.1:36349/v1 refused the request (HTTP 400): scripted failure."}');
INSERT INTO "events" VALUES('07bba516418c331acbfa42c095ccea7c',1,1,NULL,'alice','2027-01-09 00:02:24.089001','Message',1,'{"text":"Read the plan","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('07bba516418c331acbfa42c095ccea7c',2,1,NULL,'alice','2027-01-09 00:02:24.203900','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('07bba516418c331acbfa42c095ccea7c',3,1,NULL,'alice','2027-01-09 00:02:24.215699','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0109,"tools":["checklist"],"estimated":false}');
INSERT INTO "events" VALUES('07bba516418c331acbfa42c095ccea7c',4,1,NULL,'alice','2027-01-09 00:02:24.216809','Reply',1,'{"text":"","calls":[{"id":"call_638c36cd","tool":"checklist","args":{"steps":["Read the plan","Read the budget"]},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('07bba516418c331acbfa42c095ccea7c',5,1,NULL,'alice','2027-01-09 00:02:24.219666','Outcome',1,'{"id":"call_638c36cd","tool":"checklist","args":{"steps":["Read the plan","Read the budget"]},"status":"ok","result":{"text":"[ ] Read the plan\n[ ] Read the budget","open":["Read the plan","Read the budget"]},"message":"","view":{"text":"2 to go. Next: Read the plan","columns":[],"rows":[],"body":"[ ] Read the plan\n[ ] Read the budget"},"seconds":0.0003,"repeat":false}');
INSERT INTO "events" VALUES('07bba516418c331acbfa42c095ccea7c',6,1,NULL,'alice','2027-01-09 00:02:24.222047','Ended',1,'{"status":"limit","message":"Stopped at the limit of 1 steps (--max-iterations).\nDone: checklist: 2 to go. Next: Read the plan\nAnything else that you asked for is not done."}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',1,1,NULL,'alice','2027-01-09 00:02:26.405050','Message',1,'{"text":"Create a note","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',2,1,NULL,'alice','2027-01-09 00:02:26.519961','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',3,1,NULL,'alice','2027-01-09 00:02:26.531084','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0101,"tools":["write_file"],"estimated":false}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',4,1,NULL,'alice','2027-01-09 00:02:26.531858','Reply',1,'{"text":"","calls":[{"id":"call_04d7c93e","tool":"write_file","args":{"path":"note.md","text":"Call Sam"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',5,1,NULL,'alice','2027-01-09 00:02:26.538525','Change',1,'{"id":"call_04d7c93e","tool":"write_file","args":{"text":"Call Sam","path":"note.md"},"asked":{"path":"note.md","text":"Call Sam"},"preview":"Create note.md (8 B)","workspace":"@ROOT@/workspace","diff":"--- a/note.md\n+++ b/note.md\n@@ -0,0 +1 @@\n+Call Sam\n\\ No newline at end of file\n","state":null,"consent":"yes","atomic":false,"undoable":true}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',6,1,NULL,'alice','2027-01-09 00:02:26.539449','Approval',1,'{"id":"call_04d7c93e","approved":true,"reason":""}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',7,1,NULL,'alice','2027-01-09 00:02:26.541402','Started',1,'{"id":"call_04d7c93e"}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',8,1,NULL,'alice','2027-01-09 00:02:26.573010','Outcome',1,'{"id":"call_04d7c93e","tool":"write_file","args":{"text":"Call Sam","path":"note.md"},"status":"ok","result":{"path":"note.md","done":"Wrote note.md."},"message":"","view":{"text":"Wrote note.md.","columns":[],"rows":[],"body":""},"seconds":0.0167,"repeat":false}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',9,1,NULL,'alice','2027-01-09 00:02:26.603474','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0217,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',10,1,NULL,'alice','2027-01-09 00:02:26.609265','Reply',1,'{"text":"Created.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',11,1,NULL,'alice','2027-01-09 00:02:26.613008','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('f7493238f9fc692d2502b0c01f4b9144',12,1,NULL,'alice','2027-01-09 00:02:27.970627','Undone',1,'{"id":"call_04d7c93e","undone":true,"message":"Removed note.md, which the change had created."}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',1,1,NULL,'alice','2027-01-09 00:02:30.443238','Message',1,'{"text":"Edit the plan","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',2,1,NULL,'alice','2027-01-09 00:02:30.573448','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',3,1,NULL,'alice','2027-01-09 00:02:30.585491','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0114,"tools":["edit_file"],"estimated":false}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',4,1,NULL,'alice','2027-01-09 00:02:30.586512','Reply',1,'{"text":"","calls":[{"id":"call_6a78af92","tool":"edit_file","args":{"path":"plan.md","old":"Monday","new":"Friday"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',5,1,NULL,'alice','2027-01-09 00:02:30.592630','Change',1,'{"id":"call_6a78af92","tool":"edit_file","args":{"old":"Monday","new":"Friday","path":"plan.md"},"asked":{"path":"plan.md","old":"Monday","new":"Friday"},"preview":"Edit plan.md (25 B)","workspace":"@ROOT@/workspace","diff":"--- a/plan.md\n+++ b/plan.md\n@@ -1 +1 @@\n-The launch is on Monday.\n+The launch is on Friday.\n","state":"a5c1188b35ebc9c98dbdcfb4ceb918c8","consent":"yes","atomic":false,"undoable":true}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',6,1,NULL,'alice','2027-01-09 00:02:30.593651','Approval',1,'{"id":"call_6a78af92","approved":true,"reason":""}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',7,1,NULL,'alice','2027-01-09 00:02:30.596256','Started',1,'{"id":"call_6a78af92"}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',8,1,NULL,'alice','2027-01-09 00:02:30.626173','Outcome',1,'{"id":"call_6a78af92","tool":"edit_file","args":{"old":"Monday","new":"Friday","path":"plan.md"},"status":"ok","result":{"path":"plan.md","done":"Edited plan.md."},"message":"","view":{"text":"Edited plan.md.","columns":[],"rows":[],"body":""},"seconds":0.0215,"repeat":false}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',9,1,NULL,'alice','2027-01-09 00:02:30.639611','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0088,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',10,1,NULL,'alice','2027-01-09 00:02:30.640950','Reply',1,'{"text":"Edited.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('cf11a899e5ea145d75ca6fdeb832087b',11,1,NULL,'alice','2027-01-09 00:02:30.642825','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',1,1,NULL,'alice','2027-01-09 00:02:32.870573','Message',1,'{"text":"Delete the draft","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',2,1,NULL,'alice','2027-01-09 00:02:32.983936','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',3,1,NULL,'alice','2027-01-09 00:02:32.995357','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0106,"tools":["delete_file"],"estimated":false}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',4,1,NULL,'alice','2027-01-09 00:02:32.996419','Reply',1,'{"text":"","calls":[{"id":"call_c50cd5c4","tool":"delete_file","args":{"path":"draft.md"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',5,1,NULL,'alice','2027-01-09 00:02:33.002063','Change',1,'{"id":"call_c50cd5c4","tool":"delete_file","args":{"path":"draft.md"},"asked":{"path":"draft.md"},"preview":"Delete draft.md (20 B)","workspace":"@ROOT@/workspace","diff":"--- a/draft.md\n+++ b/draft.md\n@@ -1 +0,0 @@\n-First draft: 草稿\n","state":"b35d918e4cb41ddb47f8c1ae52f592c2","consent":"yes","atomic":false,"undoable":true}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',6,1,NULL,'alice','2027-01-09 00:02:33.003178','Approval',1,'{"id":"call_c50cd5c4","approved":true,"reason":""}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',7,1,NULL,'alice','2027-01-09 00:02:33.005757','Started',1,'{"id":"call_c50cd5c4"}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',8,1,NULL,'alice','2027-01-09 00:02:33.028902','Outcome',1,'{"id":"call_c50cd5c4","tool":"delete_file","args":{"path":"draft.md"},"status":"ok","result":{"path":"draft.md","done":"Deleted draft.md."},"message":"","view":{"text":"Deleted draft.md.","columns":[],"rows":[],"body":""},"seconds":0.0162,"repeat":false}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',9,1,NULL,'alice','2027-01-09 00:02:33.050004','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0106,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',10,1,NULL,'alice','2027-01-09 00:02:33.051387','Reply',1,'{"text":"Deleted.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('185ca4c9a43ea4977fce3d8c04fab208',11,1,NULL,'alice','2027-01-09 00:02:33.053354','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',1,1,NULL,'alice','2027-01-09 00:02:35.473070','Message',1,'{"text":"Move the report","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',2,1,NULL,'alice','2027-01-09 00:02:35.599337','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',3,1,NULL,'alice','2027-01-09 00:02:35.611946','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0115,"tools":["move_file"],"estimated":false}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',4,1,NULL,'alice','2027-01-09 00:02:35.613384','Reply',1,'{"text":"","calls":[{"id":"call_b0fbb2f1","tool":"move_file","args":{"path":"report.md","to":"archive/2027/"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',5,1,NULL,'alice','2027-01-09 00:02:35.621351','Change',1,'{"id":"call_b0fbb2f1","tool":"move_file","args":{"path":"report.md","to":"archive/2027/report.md"},"asked":{"path":"report.md","to":"archive/2027/"},"preview":"Move report.md to archive/2027/report.md","workspace":"@ROOT@/workspace","diff":"rename from report.md\nrename to archive/2027/report.md\n","state":"7963fca1db03d266a23e07389d2e5c14","consent":"yes","atomic":false,"undoable":true}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',6,1,NULL,'alice','2027-01-09 00:02:35.622236','Approval',1,'{"id":"call_b0fbb2f1","approved":true,"reason":""}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',7,1,NULL,'alice','2027-01-09 00:02:35.624637','Started',1,'{"id":"call_b0fbb2f1"}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',8,1,NULL,'alice','2027-01-09 00:02:35.645300','Outcome',1,'{"id":"call_b0fbb2f1","tool":"move_file","args":{"path":"report.md","to":"archive/2027/report.md"},"status":"ok","result":{"path":"archive/2027/report.md","done":"Moved report.md to archive/2027/report.md."},"message":"","view":{"text":"Moved report.md to archive/2027/report.md.","columns":[],"rows":[],"body":""},"seconds":0.0086,"repeat":false}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',9,1,NULL,'alice','2027-01-09 00:02:35.661002','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0088,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',10,1,NULL,'alice','2027-01-09 00:02:35.662464','Reply',1,'{"text":"Moved.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('87015682efdc45658e6ccc0413868768',11,1,NULL,'alice','2027-01-09 00:02:35.664757','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',1,1,NULL,'alice','2027-01-09 00:02:37.962590','Message',1,'{"text":"Book the standup","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',2,1,NULL,'alice','2027-01-09 00:02:38.104154','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',3,1,NULL,'alice','2027-01-09 00:02:38.118285','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.013,"tools":["book_room"],"estimated":false}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',4,1,NULL,'alice','2027-01-09 00:02:38.119224','Reply',1,'{"text":"","calls":[{"id":"call_3387bc6e","tool":"book_room","args":{"when":"Monday 10-11","title":"Standup","repeat":"weekly, 3 times"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',5,1,NULL,'alice','2027-01-09 00:02:38.343524','Change',1,'{"id":"call_3387bc6e","tool":"book_room","args":{"when":"2027-03-15T10:00:00+00:00/2027-03-15T11:00:00+00:00","room":"C303","title":"Standup","repeat":"every week, 3 times"},"asked":{"when":"Monday 10-11","title":"Standup","repeat":"weekly, 3 times"},"preview":"Book C303, Mon 15 Mar 10:00-11:00, then every week, 3 times in all, until Mon 29 Mar: \"Standup\" (sample room)","workspace":"@ROOT@/workspace","diff":"","state":{"booking":null,"version":0,"slots":0},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',6,1,NULL,'alice','2027-01-09 00:02:38.344749','Approval',1,'{"id":"call_3387bc6e","approved":true,"reason":""}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',7,1,NULL,'alice','2027-01-09 00:02:38.364950','Outcome',1,'{"id":"call_3387bc6e","tool":"book_room","args":{"when":"2027-03-15T10:00:00+00:00/2027-03-15T11:00:00+00:00","room":"C303","title":"Standup","repeat":"every week, 3 times"},"status":"ok","result":{"summary":"Booked C303, Mon 15 Mar 10:00-11:00, then every week, 3 times in all, until Mon 29 Mar: \"Standup\" (sample room). The booking is BK-1001.","id":"BK-1001","room":"C303","start":"2027-03-15T10:00:00+00:00","end":"2027-03-15T11:00:00+00:00","meetings":3,"sample":true},"message":"","view":{"text":"Booked C303, Mon 15 Mar 10:00-11:00, then every week, 3 times in all, until Mon 29 Mar: \"Standup\" (sample room). The booking is BK-1001.","columns":[],"rows":[],"body":""},"seconds":0.0192,"repeat":false}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',8,1,NULL,'alice','2027-01-09 00:02:38.389387','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0101,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',9,1,NULL,'alice','2027-01-09 00:02:38.390978','Reply',1,'{"text":"Booked.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('5e1d4b5160c108154eec2a41c71d3ca1',10,1,NULL,'alice','2027-01-09 00:02:38.393326','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('2d63a14145cfe592c5de906ce933275e',1,1,NULL,'alice','2027-01-09 00:02:40.655626','Message',1,'{"text":"Change the port","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('2d63a14145cfe592c5de906ce933275e',2,1,NULL,'alice','2027-01-09 00:02:40.769440','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('2d63a14145cfe592c5de906ce933275e',3,1,NULL,'alice','2027-01-09 00:02:40.781348','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0111,"tools":["edit_file"],"estimated":false}');
INSERT INTO "events" VALUES('2d63a14145cfe592c5de906ce933275e',4,1,NULL,'alice','2027-01-09 00:02:40.782318','Reply',1,'{"text":"","calls":[{"id":"call_de5eeab0","tool":"edit_file","args":{"path":"app.ini","old":"8080","new":"9090"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('2d63a14145cfe592c5de906ce933275e',5,1,NULL,'alice','2027-01-09 00:02:40.788807','Change',1,'{"id":"call_de5eeab0","tool":"edit_file","args":{"old":"8080","new":"9090","path":"app.ini"},"asked":{"path":"app.ini","old":"8080","new":"9090"},"preview":"Edit app.ini (12 B)","workspace":"@ROOT@/workspace","diff":"--- a/app.ini\n+++ b/app.ini\n@@ -1 +1 @@\n-port = 8080\n+port = 9090\n","state":"37107a4e5ea873399e16cc41781ede69","consent":"yes","atomic":false,"undoable":true}');
INSERT INTO "events" VALUES('2d63a14145cfe592c5de906ce933275e',6,1,NULL,'alice','2027-01-09 00:02:40.792536','Outcome',1,'{"id":"call_de5eeab0","tool":"edit_file","args":{"old":"8080","new":"9090","path":"app.ini"},"status":"needs_approval","result":null,"message":"Edit app.ini (12 B)","view":null,"seconds":0,"repeat":false}');
INSERT INTO "events" VALUES('2d63a14145cfe592c5de906ce933275e',7,1,NULL,'alice','2027-01-09 00:02:40.797129','Ended',1,'{"status":"needs_approval","message":"Waiting for approval: Edit app.ini (12 B)"}');
INSERT INTO "events" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d',1,1,NULL,'alice','2027-01-09 00:02:43.036905','Message',1,'{"text":"Send the invoice","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d',2,1,NULL,'alice','2027-01-09 00:02:43.174516','Recalled',1,'{"facts":{"M1":"My manager is Helen"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n</memory>"}');
INSERT INTO "events" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d',3,1,NULL,'alice','2027-01-09 00:02:43.187401','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.012,"tools":["send_invoice"],"estimated":false}');
INSERT INTO "events" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d',4,1,NULL,'alice','2027-01-09 00:02:43.188548','Reply',1,'{"text":"","calls":[{"id":"call_063916c1","tool":"send_invoice","args":{"customer":"Acme"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d',5,1,NULL,'alice','2027-01-09 00:02:43.192067','Change',1,'{"id":"call_063916c1","tool":"send_invoice","args":{"customer":"Acme"},"asked":{"customer":"Acme"},"preview":"send_invoice(customer=''Acme'')","workspace":"@ROOT@/workspace","diff":"","state":null,"consent":"yes","atomic":false,"undoable":false}');
INSERT INTO "events" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d',6,1,NULL,'alice','2027-01-09 00:02:43.193373','Approval',1,'{"id":"call_063916c1","approved":true,"reason":""}');
INSERT INTO "events" VALUES('7ce3260d9bcaabbb92dfcc93dfde026d',7,1,NULL,'alice','2027-01-09 00:02:43.194400','Started',1,'{"id":"call_063916c1"}');
INSERT INTO "events" VALUES('a75151b3b4c949e1eae69d524122d6b4',1,1,NULL,'alice','2027-01-09 00:02:44.716030','Message',1,'{"text":"call remember","workspace":"@ROOT@/workspace","attachments":{},"notes":"","prompts":"","direct":true,"now":""}');
INSERT INTO "events" VALUES('a75151b3b4c949e1eae69d524122d6b4',2,1,NULL,'alice','2027-01-09 00:02:44.719189','Reply',1,'{"text":"","calls":[{"id":"call_c93f8f88fe94","tool":"remember","args":{"fact":"The staging host is called osprey","here":"true"},"problem":"","extra":{}}],"reasoning":"","model":"","extra":{},"rendered":true}');
INSERT INTO "events" VALUES('a75151b3b4c949e1eae69d524122d6b4',3,1,NULL,'alice','2027-01-09 00:02:44.777528','Change',1,'{"id":"call_c93f8f88fe94","tool":"remember","args":{"fact":"The staging host is called osprey","here":true},"asked":{"fact":"The staging host is called osprey","here":true},"preview":"Remember in this folder: \"The staging host is called osprey\"","workspace":"@ROOT@/workspace","diff":"","state":[],"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('a75151b3b4c949e1eae69d524122d6b4',4,1,NULL,'alice','2027-01-09 00:02:44.778295','Approval',1,'{"id":"call_c93f8f88fe94","approved":true,"reason":""}');
INSERT INTO "events" VALUES('a75151b3b4c949e1eae69d524122d6b4',5,1,NULL,'alice','2027-01-09 00:02:44.784196','Outcome',1,'{"id":"call_c93f8f88fe94","tool":"remember","args":{"fact":"The staging host is called osprey","here":true},"status":"ok","result":{"memories":[{"id":"M2","text":"The staging host is called osprey","workspace":"@ROOT@/workspace","created":"2027-03-10T09:00:00+00:00"}],"replaced":[]},"message":"","view":{"text":"I will remember in this folder M2 \"The staging host is called osprey\".","columns":[],"rows":[],"body":""},"seconds":0.0051,"repeat":false}');
INSERT INTO "events" VALUES('a75151b3b4c949e1eae69d524122d6b4',6,1,NULL,'alice','2027-01-09 00:02:44.792827','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('ff3f1d00d9b06fd76990eae8b1740916',1,1,NULL,'alice','2027-01-09 00:02:45.971287','Message',1,'{"text":"call scale_service","workspace":"@ROOT@/workspace","attachments":{},"notes":"","prompts":"","direct":true,"now":""}');
INSERT INTO "events" VALUES('ff3f1d00d9b06fd76990eae8b1740916',2,1,NULL,'alice','2027-01-09 00:02:45.972875','Reply',1,'{"text":"","calls":[{"id":"call_5888779c1e3f","tool":"scale_service","args":{"service":"worker","replicas":"5"},"problem":"","extra":{}}],"reasoning":"","model":"","extra":{},"rendered":true}');
INSERT INTO "events" VALUES('ff3f1d00d9b06fd76990eae8b1740916',3,1,NULL,'alice','2027-01-09 00:02:45.997565','Change',1,'{"id":"call_5888779c1e3f","tool":"scale_service","args":{"service":"worker","replicas":5},"asked":{"service":"worker","replicas":5},"preview":"Scale worker from 2 to 5 replicas on the simulator","workspace":"@ROOT@/workspace","diff":"","state":{"place":"the simulator","identity":"","replicas":2},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('ff3f1d00d9b06fd76990eae8b1740916',4,1,NULL,'alice','2027-01-09 00:02:45.998210','Approval',1,'{"id":"call_5888779c1e3f","approved":true,"reason":""}');
INSERT INTO "events" VALUES('ff3f1d00d9b06fd76990eae8b1740916',5,1,NULL,'alice','2027-01-09 00:02:46.001699','Outcome',1,'{"id":"call_5888779c1e3f","tool":"scale_service","args":{"service":"worker","replicas":5},"status":"ok","result":{"service":"worker","replicas":5,"simulated":true,"summary":"Scaled worker from 2 to 5 replicas on the simulator."},"message":"","view":{"text":"Scaled worker from 2 to 5 replicas on the simulator.","columns":[],"rows":[],"body":""},"seconds":0.0029,"repeat":false}');
INSERT INTO "events" VALUES('ff3f1d00d9b06fd76990eae8b1740916',6,1,NULL,'alice','2027-01-09 00:02:46.006407','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('7efc8cab8005429c205664e9b6950912',1,1,NULL,'alice','2027-01-09 00:02:47.214158','Message',1,'{"text":"call scale_service","workspace":"@ROOT@/workspace","attachments":{},"notes":"","prompts":"","direct":true,"now":""}');
INSERT INTO "events" VALUES('7efc8cab8005429c205664e9b6950912',2,1,NULL,'alice','2027-01-09 00:02:47.216602','Reply',1,'{"text":"","calls":[{"id":"call_dfd8071295b4","tool":"scale_service","args":{"service":"web","replicas":"1"},"problem":"","extra":{}}],"reasoning":"","model":"","extra":{},"rendered":true}');
INSERT INTO "events" VALUES('7efc8cab8005429c205664e9b6950912',3,1,NULL,'alice','2027-01-09 00:02:47.240041','Change',1,'{"id":"call_dfd8071295b4","tool":"scale_service","args":{"service":"web","replicas":1},"asked":{"service":"web","replicas":1},"preview":"Scale web from 3 to 1 replica on the simulator","workspace":"@ROOT@/workspace","diff":"","state":{"place":"the simulator","identity":"","replicas":3},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('7efc8cab8005429c205664e9b6950912',4,1,NULL,'alice','2027-01-09 00:02:47.240682','Approval',1,'{"id":"call_dfd8071295b4","approved":true,"reason":""}');
INSERT INTO "events" VALUES('7efc8cab8005429c205664e9b6950912',5,1,NULL,'alice','2027-01-09 00:02:47.246484','Outcome',1,'{"id":"call_dfd8071295b4","tool":"scale_service","args":{"service":"web","replicas":1},"status":"ok","result":{"service":"web","replicas":1,"simulated":true,"summary":"Scaled web from 3 to 1 replica on the simulator."},"message":"","view":{"text":"Scaled web from 3 to 1 replica on the simulator.","columns":[],"rows":[],"body":""},"seconds":0.0046,"repeat":false}');
INSERT INTO "events" VALUES('7efc8cab8005429c205664e9b6950912',6,1,NULL,'alice','2027-01-09 00:02:47.254217','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('e79398472097a1e4c4fbf51a0a624661',1,1,NULL,'alice','2027-01-09 00:02:48.830214','Message',1,'{"text":"call scale_service","workspace":"@ROOT@/workspace","attachments":{},"notes":"","prompts":"","direct":true,"now":""}');
INSERT INTO "events" VALUES('e79398472097a1e4c4fbf51a0a624661',2,1,NULL,'alice','2027-01-09 00:02:48.832492','Reply',1,'{"text":"","calls":[{"id":"call_ce88ffd70c24","tool":"scale_service","args":{"service":"web","replicas":4,"by":3},"problem":"","extra":{}}],"reasoning":"","model":"","extra":{},"rendered":true}');
INSERT INTO "events" VALUES('e79398472097a1e4c4fbf51a0a624661',3,1,NULL,'alice','2027-01-09 00:02:48.836932','Change',1,'{"id":"call_ce88ffd70c24","tool":"scale_service","args":{"service":"web","replicas":4},"asked":{"service":"web","replicas":4,"by":3},"preview":"Scale web from 1 to 4 replicas on the simulator","workspace":"@ROOT@/workspace","diff":"","state":{"place":"the simulator","identity":"","replicas":1},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('e79398472097a1e4c4fbf51a0a624661',4,1,NULL,'alice','2027-01-09 00:02:48.837485','Approval',1,'{"id":"call_ce88ffd70c24","approved":true,"reason":""}');
INSERT INTO "events" VALUES('e79398472097a1e4c4fbf51a0a624661',5,1,NULL,'alice','2027-01-09 00:02:48.841025','Outcome',1,'{"id":"call_ce88ffd70c24","tool":"scale_service","args":{"service":"web","replicas":4},"status":"ok","result":{"service":"web","replicas":4,"simulated":true,"summary":"Scaled web from 1 to 4 replicas on the simulator."},"message":"","view":{"text":"Scaled web from 1 to 4 replicas on the simulator.","columns":[],"rows":[],"body":""},"seconds":0.0029,"repeat":false}');
INSERT INTO "events" VALUES('e79398472097a1e4c4fbf51a0a624661',6,1,NULL,'alice','2027-01-09 00:02:48.845758','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',1,1,NULL,'team:bob','2027-01-09 00:02:57.355859','Message',1,'{"text":"Book the review","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',2,1,NULL,'team:bob','2027-01-09 00:02:57.396422','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0182,"tools":["book_room"],"estimated":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',3,1,NULL,'team:bob','2027-01-09 00:02:57.397413','Reply',1,'{"text":"","calls":[{"id":"call_d1080d5a","tool":"book_room","args":{"when":"Friday 2-3pm","title":"Review"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',4,1,NULL,'team:bob','2027-01-09 00:02:57.488281','Change',1,'{"id":"call_d1080d5a","tool":"book_room","args":{"when":"2027-03-12T14:00:00+00:00/2027-03-12T15:00:00+00:00","room":"C303","title":"Review"},"asked":{"when":"Friday 2-3pm","title":"Review"},"preview":"Book C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room)","workspace":"@ROOT@/workspace","diff":"","state":{"booking":null,"version":0,"slots":0},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',5,1,NULL,'team:bob','2027-01-09 00:02:57.490497','Outcome',1,'{"id":"call_d1080d5a","tool":"book_room","args":{"when":"2027-03-12T14:00:00+00:00/2027-03-12T15:00:00+00:00","room":"C303","title":"Review"},"status":"needs_approval","result":null,"message":"Book C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room)","view":null,"seconds":0,"repeat":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',6,1,NULL,'team:bob','2027-01-09 00:02:57.494884','Ended',1,'{"status":"needs_approval","message":"Waiting for approval: Book C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room)"}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',7,1,NULL,'team:bob','2027-01-09 00:02:57.522573','Approval',1,'{"id":"call_d1080d5a","approved":false,"reason":"Too late"}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',8,1,NULL,'team:bob','2027-01-09 00:02:57.523525','Outcome',1,'{"id":"call_d1080d5a","tool":"book_room","args":{"when":"2027-03-12T14:00:00+00:00/2027-03-12T15:00:00+00:00","room":"C303","title":"Review"},"status":"denied","result":null,"message":"Declined: Book C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room). Reason: Too late","view":null,"seconds":0,"repeat":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',9,1,NULL,'team:bob','2027-01-09 00:02:57.532500','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0066,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',10,1,NULL,'team:bob','2027-01-09 00:02:57.533981','Reply',1,'{"text":"Answered.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',11,1,NULL,'team:bob','2027-01-09 00:02:57.535771','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',12,12,NULL,'team:bob','2027-01-09 00:02:57.553227','Message',1,'{"text":"Book the review","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',13,12,NULL,'team:bob','2027-01-09 00:02:57.573924','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0111,"tools":["book_room"],"estimated":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',14,12,NULL,'team:bob','2027-01-09 00:02:57.574836','Reply',1,'{"text":"","calls":[{"id":"call_e37950ab","tool":"book_room","args":{"when":"Friday 2-3pm","title":"Review"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',15,12,NULL,'team:bob','2027-01-09 00:02:57.584851','Change',1,'{"id":"call_e37950ab","tool":"book_room","args":{"when":"2027-03-12T14:00:00+00:00/2027-03-12T15:00:00+00:00","room":"C303","title":"Review"},"asked":{"when":"Friday 2-3pm","title":"Review"},"preview":"Book C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room)","workspace":"@ROOT@/workspace","diff":"","state":{"booking":null,"version":0,"slots":0},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',16,12,NULL,'team:bob','2027-01-09 00:02:57.586834','Outcome',1,'{"id":"call_e37950ab","tool":"book_room","args":{"when":"2027-03-12T14:00:00+00:00/2027-03-12T15:00:00+00:00","room":"C303","title":"Review"},"status":"needs_approval","result":null,"message":"Book C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room)","view":null,"seconds":0,"repeat":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',17,12,NULL,'team:bob','2027-01-09 00:02:57.591234','Ended',1,'{"status":"needs_approval","message":"Waiting for approval: Book C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room)"}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',18,12,NULL,'team:bob','2027-01-09 00:02:57.615917','Approval',1,'{"id":"call_e37950ab","approved":true,"reason":""}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',19,12,NULL,'team:bob','2027-01-09 00:02:57.616692','Permission',1,'{"tool":"book_room","granted":true}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',20,12,NULL,'team:bob','2027-01-09 00:02:57.632060','Outcome',1,'{"id":"call_e37950ab","tool":"book_room","args":{"when":"2027-03-12T14:00:00+00:00/2027-03-12T15:00:00+00:00","room":"C303","title":"Review"},"status":"ok","result":{"summary":"Booked C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room). The booking is BK-1002.","id":"BK-1002","room":"C303","start":"2027-03-12T14:00:00+00:00","end":"2027-03-12T15:00:00+00:00","meetings":1,"sample":true},"message":"","view":{"text":"Booked C303, Fri 12 Mar 14:00-15:00: \"Review\" (sample room). The booking is BK-1002.","columns":[],"rows":[],"body":""},"seconds":0.0146,"repeat":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',21,12,NULL,'team:bob','2027-01-09 00:02:57.659114','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0126,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',22,12,NULL,'team:bob','2027-01-09 00:02:57.661711','Reply',1,'{"text":"Answered.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('6a903fe6d7ddb55ea4a710efb32a5de8',23,12,NULL,'team:bob','2027-01-09 00:02:57.663118','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e',1,1,NULL,'team:bob','2027-01-09 00:02:57.921970','Message',1,'{"text":"Check web","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e',2,1,NULL,'team:bob','2027-01-09 00:02:57.948004','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0164,"tools":["get_metrics"],"estimated":false}');
INSERT INTO "events" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e',3,1,NULL,'team:bob','2027-01-09 00:02:57.949508','Reply',1,'{"text":"","calls":[{"id":"call_5b7dfb2b","tool":"get_metrics","args":{"service":"web"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e',4,1,NULL,'team:bob','2027-01-09 00:02:57.974885','Outcome',1,'{"id":"call_5b7dfb2b","tool":"get_metrics","args":{"service":"web"},"status":"ok","result":{"services":[{"service":"web","replicas":4,"ready":4,"cpu":33.35,"memory":38.34,"request_rate":133.41,"error_rate":0.2,"on_backup":false,"health":"healthy","findings":[]}],"place":"the simulator","simulated":true},"message":"","view":{"text":"web is healthy. It has 4 replicas: CPU 33%, memory 38%, requests 133/s, errors 0.2%. (Simulated.)","columns":[],"rows":[],"body":""},"seconds":0.0222,"repeat":false}');
INSERT INTO "events" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e',5,1,NULL,'team:bob','2027-01-09 00:02:58.019414','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0373,"tools":[],"estimated":false}');
INSERT INTO "events" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e',6,1,NULL,'team:bob','2027-01-09 00:02:58.020372','Reply',1,'{"text":"web has been checked.","calls":[],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('e5d7e33764a13c8f42689fb5c5ff6d8e',7,1,NULL,'team:bob','2027-01-09 00:02:58.025540','Ended',1,'{"status":"done","message":""}');
INSERT INTO "events" VALUES('3616239bc97ee86c47f388238ad4c388',1,1,NULL,'team:bob','2027-01-09 00:02:58.299666','Message',1,'{"text":"Book the retro","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('3616239bc97ee86c47f388238ad4c388',2,1,NULL,'team:bob','2027-01-09 00:02:58.333684','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.0255,"tools":["book_room"],"estimated":false}');
INSERT INTO "events" VALUES('3616239bc97ee86c47f388238ad4c388',3,1,NULL,'team:bob','2027-01-09 00:02:58.335165','Reply',1,'{"text":"","calls":[{"id":"call_62c184bf","tool":"book_room","args":{"when":"Friday 4-5pm","title":"Retro"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('3616239bc97ee86c47f388238ad4c388',4,1,NULL,'team:bob','2027-01-09 00:02:58.346656','Change',1,'{"id":"call_62c184bf","tool":"book_room","args":{"when":"2027-03-12T16:00:00+00:00/2027-03-12T17:00:00+00:00","room":"C303","title":"Retro"},"asked":{"when":"Friday 4-5pm","title":"Retro"},"preview":"Book C303, Fri 12 Mar 16:00-17:00: \"Retro\" (sample room)","workspace":"@ROOT@/workspace","diff":"","state":{"booking":null,"version":0,"slots":0},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('3616239bc97ee86c47f388238ad4c388',5,1,NULL,'team:bob','2027-01-09 00:02:58.348256','Outcome',1,'{"id":"call_62c184bf","tool":"book_room","args":{"when":"2027-03-12T16:00:00+00:00/2027-03-12T17:00:00+00:00","room":"C303","title":"Retro"},"status":"needs_approval","result":null,"message":"Book C303, Fri 12 Mar 16:00-17:00: \"Retro\" (sample room)","view":null,"seconds":0,"repeat":false}');
INSERT INTO "events" VALUES('3616239bc97ee86c47f388238ad4c388',6,1,NULL,'team:bob','2027-01-09 00:02:58.354752','Ended',1,'{"status":"needs_approval","message":"Waiting for approval: Book C303, Fri 12 Mar 16:00-17:00: \"Retro\" (sample room)"}');
INSERT INTO "events" VALUES('465cec7065fad0e155aa5115764f5940',1,1,NULL,'alice','2027-01-09 00:03:02.056858','Message',1,'{"text":"Book the interview","workspace":"@ROOT@/workspace","attachments":{},"notes":"<context>It is Wednesday 10 March 2027, 09:00 (UTC).</context>","prompts":"b6f02599","direct":false,"now":"2027-03-10T09:00:00+00:00[UTC]"}');
INSERT INTO "events" VALUES('465cec7065fad0e155aa5115764f5940',2,1,NULL,'alice','2027-01-09 00:03:02.174587','Recalled',1,'{"facts":{"M1":"My manager is Helen","M2":"The staging host is called osprey"},"examples":[],"notes":"<memory>\nThe user asked you earlier to remember these. Use those that apply. If two disagree, the newer one holds.\n- M1 (2027-03-10): My manager is Helen\n- M2 (2027-03-10): The staging host is called osprey\n</memory>"}');
INSERT INTO "events" VALUES('465cec7065fad0e155aa5115764f5940',3,1,NULL,'alice','2027-01-09 00:03:02.186337','Usage',1,'{"model":"scripted","input_tokens":100,"output_tokens":10,"cached_tokens":0,"seconds":0.011,"tools":["book_room"],"estimated":false}');
INSERT INTO "events" VALUES('465cec7065fad0e155aa5115764f5940',4,1,NULL,'alice','2027-01-09 00:03:02.187525','Reply',1,'{"text":"","calls":[{"id":"call_aa3f7fa4","tool":"book_room","args":{"when":"tomorrow 10-11","title":"Interview"},"problem":"","extra":{}}],"reasoning":"Follow the script.","model":"scripted","extra":{"reasoning_content":"Follow the script."},"rendered":false}');
INSERT INTO "events" VALUES('465cec7065fad0e155aa5115764f5940',5,1,NULL,'alice','2027-01-09 00:03:02.308086','Change',1,'{"id":"call_aa3f7fa4","tool":"book_room","args":{"when":"2027-03-11T10:00:00+00:00/2027-03-11T11:00:00+00:00","room":"C303","title":"Interview"},"asked":{"when":"tomorrow 10-11","title":"Interview"},"preview":"Book C303, Thu 11 Mar 10:00-11:00: \"Interview\" (sample room)","workspace":"@ROOT@/workspace","diff":"","state":{"booking":null,"version":0,"slots":0},"consent":"yes","atomic":true,"undoable":true}');
INSERT INTO "events" VALUES('465cec7065fad0e155aa5115764f5940',6,1,NULL,'alice','2027-01-09 00:03:02.310135','Outcome',1,'{"id":"call_aa3f7fa4","tool":"book_room","args":{"when":"2027-03-11T10:00:00+00:00/2027-03-11T11:00:00+00:00","room":"C303","title":"Interview"},"status":"needs_approval","result":null,"message":"Book C303, Thu 11 Mar 10:00-11:00: \"Interview\" (sample room)","view":null,"seconds":0,"repeat":false}');
INSERT INTO "events" VALUES('465cec7065fad0e155aa5115764f5940',7,1,NULL,'alice','2027-01-09 00:03:02.315113','Ended',1,'{"status":"needs_approval","message":"Waiting for approval: Book C303, Thu 11 Mar 10:00-11:00: \"Interview\" (sample room)"}');
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE imports (
	calendar INTEGER NOT NULL, 
	owner TEXT NOT NULL, 
	imported DATETIME NOT NULL, 
	ics TEXT NOT NULL, 
	timezone TEXT NOT NULL, 
	starts BIGINT NOT NULL, 
	ends BIGINT NOT NULL, 
	longest BIGINT NOT NULL, 
	unreadable JSON NOT NULL, 
	PRIMARY KEY (calendar), 
	FOREIGN KEY(calendar) REFERENCES calendars (id)
);
CREATE TABLE memories (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	owner TEXT NOT NULL, 
	workspace TEXT NOT NULL, 
	text TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	vector BLOB, 
	embedded_by TEXT
);
INSERT INTO "memories" VALUES(1,'alice','','My manager is Helen','2027-03-10 09:00:00.000000',NULL,NULL);
INSERT INTO "memories" VALUES(2,'alice','@ROOT@/workspace','The staging host is called osprey','2027-03-10 09:00:00.000000',NULL,NULL);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('01a2f7c1-6a19-72a1-896a-468c47e43ef7',1,'Worker._try_task','gAWILg==',NULL,NULL,1799452977887,1799452978046,'py_pickle','agentkit',1799452978049);
INSERT INTO "operation_outputs" VALUES('01a2f7c1-6b73-7344-b077-49f92d3544e3',1,'Worker._try_webhook','gAWILg==',NULL,NULL,1799452978133,1799452978138,'py_pickle','agentkit',1799452978140);
INSERT INTO "operation_outputs" VALUES('01a2f7c1-6bbd-749c-84ec-04ba0047331d',1,'Worker._try_task','gAWILg==',NULL,NULL,1799452978281,1799452978363,'py_pickle','agentkit',1799452978367);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('4E92FA330A85C79C85C7F20C42E541F8','tasks',NULL,2,NULL,NULL,1,0,0.2,1799452976774,1799452976769,'agentkit',NULL,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('A2DBFDBABBFB1210ACA1DBD5119CAB51','webhooks',NULL,2,NULL,NULL,1,0,0.2,1799452976778,1799452976776,'agentkit',NULL,NULL,NULL,NULL);
CREATE TABLE scaling_decisions (
	id INTEGER NOT NULL, 
	owner TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	place TEXT NOT NULL, 
	service TEXT NOT NULL, 
	policy TEXT NOT NULL, 
	action TEXT NOT NULL, 
	replicas INTEGER, 
	reason TEXT NOT NULL, 
	observation JSON NOT NULL, 
	status TEXT NOT NULL, 
	worked BOOLEAN, 
	effect TEXT NOT NULL, 
	alert BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "scaling_decisions" VALUES(1,'alice','2027-03-10 09:00:00.000000','the simulator','web','rules','scale_service',4,'CPU is at 100.0%, above 85%','{"replicas": 1, "ready": 1, "demand": 1.33, "cpu": 100, "request_rate": 133.41, "memory": 55, "error_rate": 25.24, "forecast": null, "restarted": null}','done',NULL,'',0);
CREATE TABLE simulated_services (
	name TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	replicas INTEGER NOT NULL, 
	earlier JSON NOT NULL, 
	restarted DATETIME, 
	on_backup BOOLEAN NOT NULL, 
	lease_holder TEXT, 
	lease_ends DATETIME, 
	PRIMARY KEY (name)
);
INSERT INTO "simulated_services" VALUES('web','alice',4,'[[1804669200.0, 1]]',NULL,0,'host-27251-b98c','2027-01-09 00:02:48.856655');
INSERT INTO "simulated_services" VALUES('api','',4,'[]',NULL,0,NULL,NULL);
INSERT INTO "simulated_services" VALUES('worker','alice',5,'[[1804669200.0, 2]]',NULL,0,NULL,NULL);
CREATE TABLE slots (
	booking INTEGER NOT NULL, 
	occurrence INTEGER NOT NULL, 
	calendar INTEGER NOT NULL, 
	added INTEGER NOT NULL, 
	removed INTEGER, 
	starts BIGINT NOT NULL, 
	ends BIGINT NOT NULL, 
	uid TEXT, 
	PRIMARY KEY (booking, occurrence, calendar, added), 
	CONSTRAINT slots_run_forwards CHECK (starts < ends), 
	FOREIGN KEY(booking) REFERENCES bookings (id), 
	FOREIGN KEY(calendar) REFERENCES calendars (id)
);
INSERT INTO "slots" VALUES(1,1,3,1,NULL,1805104800,1805108400,NULL);
INSERT INTO "slots" VALUES(1,2,3,1,NULL,1805709600,1805713200,NULL);
INSERT INTO "slots" VALUES(1,3,3,1,NULL,1806314400,1806318000,NULL);
INSERT INTO "slots" VALUES(2,1,3,1,NULL,1804860000,1804863600,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE tasks (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	workspace TEXT NOT NULL, 
	text JSON NOT NULL, 
	attachments JSON NOT NULL, 
	output JSON NOT NULL, 
	token TEXT, 
	tools JSON, 
	yes BOOLEAN NOT NULL, 
	allow JSON NOT NULL, 
	approved JSON NOT NULL, 
	priority INTEGER NOT NULL, 
	deadline DATETIME, 
	status TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	created DATETIME NOT NULL, 
	updated DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(conversation) REFERENCES conversations (id) ON DELETE CASCADE, 
	FOREIGN KEY(token) REFERENCES tokens (id)
);
INSERT INTO "tasks" VALUES('e089fb8335ef','team:bob','e5d7e33764a13c8f42689fb5c5ff6d8e','@ROOT@/workspace','"Check web"','{}','"web has been checked."','62dd2071','["book_room", "cancel_booking", "check_weather", "find_rooms", "forget", "get_metrics", "get_time_info", "list_bookings", "move_booking", "recall", "remember"]',0,'[]','[]',0,NULL,'done',1,'2027-01-09 00:02:57.685325','2027-01-09 00:02:58.033698');
INSERT INTO "tasks" VALUES('1896e55b0ac5','team:bob','3616239bc97ee86c47f388238ad4c388','@ROOT@/workspace','"Book the retro"','{}','"Waiting for approval: Book C303, Fri 12 Mar 16:00-17:00: \"Retro\" (sample room)"','62dd2071','["book_room", "cancel_booking", "check_weather", "find_rooms", "forget", "get_metrics", "get_time_info", "list_bookings", "move_booking", "recall", "remember"]',0,'[]','[]',0,NULL,'needs_approval',1,'2027-01-09 00:02:58.094126','2027-01-09 00:02:58.359668');
INSERT INTO "tasks" VALUES('c22e6edae69f','alice','5101d17fd9913a60ae58a858538f42d9','@ROOT@/workspace','"Book the demo"','{}','""',NULL,NULL,1,'[]','[]',5,NULL,'queued',0,'2027-01-09 00:02:59.431360','2027-01-09 00:02:59.431360');
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	tools JSON NOT NULL, 
	created DATETIME NOT NULL, 
	expires DATETIME, 
	revoked DATETIME, 
	PRIMARY KEY (id), 
	UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('61e15d2d','187661097afb15786af7d5720fee82748b6586d417d83cea5a21ba9fb00af4e2','alice','["book_room", "cancel_booking", "check_weather", "checklist", "delegate", "find_rooms", "forget", "get_metrics", "get_time_info", "list_bookings", "move_booking", "read_file", "recall", "remember", "write_file"]','2027-01-09 00:02:50.315930',NULL,NULL);
INSERT INTO "tokens" VALUES('62dd2071','04fa0cb6a921bfc3d1a54991a898143d3ac5e4c7525ffc0397b6b08c13fbbd40','team:bob','["book_room", "cancel_booking", "check_weather", "find_rooms", "forget", "get_metrics", "get_time_info", "list_bookings", "move_booking", "recall", "remember"]','2027-01-09 00:02:51.145556','2126-12-16 00:02:51.145556',NULL);
INSERT INTO "tokens" VALUES('e12ee4fd','a92e41c1f82f42aadbdbc41f96fdd8aefa12125589b56f5c7db1302a56e71968','team:carol','["book_room", "cancel_booking", "check_weather", "find_rooms", "forget", "get_metrics", "get_time_info", "list_bookings", "move_booking", "recall", "remember"]','2027-01-09 00:02:51.983241',NULL,'2027-01-09 00:02:52.925234');
CREATE TABLE workers (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	alive_until DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
);
INSERT INTO "workflow_input" VALUES('01a2f7c1-6a19-72a1-896a-468c47e43ef7','gAWVKAAAAAAAAAB9lCiMBGFyZ3OUjAxlMDg5ZmI4MzM1ZWaUhZSMBmt3YXJnc5R9lHUu',1799452977693);
INSERT INTO "workflow_input" VALUES('01a2f7c1-6b73-7344-b077-49f92d3544e3','gAWVKAAAAAAAAAB9lCiMBGFyZ3OUjAxlMDg5ZmI4MzM1ZWaUhZSMBmt3YXJnc5R9lHUu',1799452978036);
INSERT INTO "workflow_input" VALUES('01a2f7c1-6bbd-749c-84ec-04ba0047331d','gAWVKAAAAAAAAAB9lCiMBGFyZ3OUjAwxODk2ZTU1YjBhYzWUhZSMBmt3YXJnc5R9lHUu',1799452978110);
INSERT INTO "workflow_input" VALUES('01a2f7c1-7201-70ea-bbd2-811a93ac1cc7','gAWVKAAAAAAAAAB9lCiMBGFyZ3OUjAxjMjJlNmVkYWU2OWaUhZSMBmt3YXJnc5R9lHUu',1799452979717);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
);
INSERT INTO "workflow_output" VALUES('01a2f7c1-6a19-72a1-896a-468c47e43ef7','gAVOLg==',NULL,1799452978065);
INSERT INTO "workflow_output" VALUES('01a2f7c1-6b73-7344-b077-49f92d3544e3','gAVOLg==',NULL,1799452978155);
INSERT INTO "workflow_output" VALUES('01a2f7c1-6bbd-749c-84ec-04ba0047331d','gAVOLg==',NULL,1799452978377);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('01a2f7c1-6a19-72a1-896a-468c47e43ef7','SUCCESS','tasks',NULL,NULL,NULL,NULL,NULL,NULL,'agentkit-493bbd4a8d48',1799452977692,1799452978063,'1',NULL,NULL,NULL,1,'tasks',NULL,NULL,NULL,1799452977879,NULL,1001,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1799452978063,'null',NULL,NULL,0,'agentkit','01a2f7c1-6a19-72a1-896a-468d1badacce',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01a2f7c1-6b73-7344-b077-49f92d3544e3','SUCCESS','webhooks',NULL,NULL,NULL,NULL,NULL,NULL,'agentkit-493bbd4a8d48',1799452978035,1799452978154,'1',NULL,NULL,NULL,1,'webhooks',NULL,NULL,NULL,1799452978112,NULL,1001,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1799452978154,'null',NULL,NULL,0,'agentkit','01a2f7c1-6b73-7344-b077-49faef85e83a',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01a2f7c1-6bbd-749c-84ec-04ba0047331d','SUCCESS','tasks',NULL,NULL,NULL,NULL,NULL,NULL,'agentkit-493bbd4a8d48',1799452978110,1799452978377,'1',NULL,NULL,NULL,1,'tasks',NULL,NULL,NULL,1799452978273,NULL,1001,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1799452978377,'null',NULL,NULL,0,'agentkit','01a2f7c1-6bbd-749c-84ec-04bb4a232855',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01a2f7c1-7201-70ea-bbd2-811a93ac1cc7','ENQUEUED','tasks',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799452979716,1799452979716,'1',NULL,NULL,NULL,0,'tasks',NULL,NULL,NULL,NULL,NULL,996,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'agentkit','01a2f7c1-7201-70ea-bbd2-811b94efb7b8',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX events_by_owner ON events (owner, kind, at);
CREATE INDEX events_by_kind ON events (conversation, kind, sequence);
CREATE INDEX slots_by_calendar ON slots (calendar, ends, starts, removed) WHERE removed IS NULL;
CREATE INDEX slots_by_time ON slots (starts, ends) WHERE removed IS NULL;
CREATE TRIGGER slots_never_overlap_on_insert BEFORE INSERT ON slots
WHEN NEW.removed IS NULL AND NEW.ends > (
    SELECT starts FROM slots
    WHERE calendar = NEW.calendar AND removed IS NULL AND ends > NEW.starts 
    ORDER BY ends LIMIT 1
)
BEGIN SELECT RAISE(ABORT, 'slots_never_overlap'); END;
CREATE TRIGGER slots_never_overlap_on_update BEFORE UPDATE ON slots
WHEN NEW.removed IS NULL AND NEW.ends > (
    SELECT starts FROM slots
    WHERE calendar = NEW.calendar AND removed IS NULL AND ends > NEW.starts AND rowid != OLD.rowid
    ORDER BY ends LIMIT 1
)
BEGIN SELECT RAISE(ABORT, 'slots_never_overlap'); END;
CREATE INDEX busy_times_by_calendar ON busy_times (calendar, ends, starts);
CREATE INDEX decisions_by_service ON scaling_decisions (place, service, id);
CREATE INDEX memories_by_owner ON memories (owner, workspace, id);
CREATE INDEX episodes_by_owner ON episodes (owner, workspace, id);
CREATE INDEX episodes_by_turn ON episodes (conversation, turn);
CREATE INDEX tasks_by_owner ON tasks (owner, created);
CREATE INDEX tasks_by_status ON tasks (status, owner);
CREATE INDEX tasks_by_conversation ON tasks (conversation);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memories',2);
INSERT INTO "sqlite_sequence" VALUES('episodes',1);
COMMIT;
