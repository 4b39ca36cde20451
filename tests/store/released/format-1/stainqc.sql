BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE attempts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	slide_id INTEGER NOT NULL, 
	job VARCHAR NOT NULL, 
	started_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	outcome VARCHAR, 
	cause VARCHAR, 
	pixels BIGINT NOT NULL, 
	bytes_read BIGINT NOT NULL, 
	bytes_written BIGINT NOT NULL, 
	CONSTRAINT fk_attempts_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE
);
INSERT INTO "attempts" VALUES(1,1,'judge','2027-01-02 05:14:32.956235','2027-01-02 05:14:33.580874','ok',NULL,0,3000,0);
INSERT INTO "attempts" VALUES(2,2,'judge','2027-01-02 05:14:32.961747','2027-01-02 05:14:33.823337','ok',NULL,76800,18280,0);
INSERT INTO "attempts" VALUES(3,2,'render','2027-01-02 05:14:33.828289','2027-01-02 05:14:35.054821','ok',NULL,76800,18280,18174);
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	slide_id INTEGER NOT NULL, 
	result_id INTEGER, 
	kind VARCHAR NOT NULL, 
	person VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	made_at DATETIME NOT NULL, 
	CONSTRAINT pk_decisions PRIMARY KEY (id), 
	CONSTRAINT fk_decisions_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE, 
	CONSTRAINT fk_decisions_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE
);
INSERT INTO "decisions" VALUES(1,2,2,'accept','Ada','Seen.','2027-01-02 05:14:35.315078');
CREATE TABLE forgotten (
	digest VARCHAR NOT NULL, 
	CONSTRAINT pk_forgotten PRIMARY KEY (digest)
);
CREATE TABLE measurements (
	result_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	value DOUBLE NOT NULL, 
	CONSTRAINT pk_measurements PRIMARY KEY (result_id, name), 
	CONSTRAINT fk_measurements_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "measurements" VALUES(2,'artefacts.blue',0.7514143);
INSERT INTO "measurements" VALUES(2,'artefacts.blue_std',0.1124202);
INSERT INTO "measurements" VALUES(2,'artefacts.bright_share',0.4765885);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness',0.6059784);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness_std',0.137867);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od',0.0878589);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od_std',0.055797);
INSERT INTO "measurements" VALUES(2,'artefacts.dark_share',0.0015661);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_scan_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od',0.1024344);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od_std',0.0397729);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_count',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_max_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_mean_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.flat_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_count',2.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_max_mm2',0.001536);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_mean_mm2',0.000832);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_share',0.0007984);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue',0.9644369);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue_std',0.0054173);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness',0.9572097);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness_std',0.0041636);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green',0.9565779);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green_std',0.0045833);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_michelson_contrast',0.0625173);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_mm2',2.830976);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red',0.9568847);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red_std',0.0050404);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_tenengrad_per_mm',0.3408732);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm',0.8894794);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm_std',0.1934426);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast',0.1602431);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast_std',0.2902632);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation',0.8502314);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation_std',0.2604775);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity',0.0777662);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity_std',0.1401138);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy',0.9359668);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy_std',0.1159552);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity',0.9691343);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity_std',0.0557032);
INSERT INTO "measurements" VALUES(2,'artefacts.green',0.5532543);
INSERT INTO "measurements" VALUES(2,'artefacts.green_std',0.1420434);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od',0.1778159);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od_std',0.1696739);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_count',275.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_max_mm2',0.050368);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_mean_mm2',0.0005574);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_share',0.073543);
INSERT INTO "measurements" VALUES(2,'artefacts.michelson_contrast',0.8398959);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.red',0.7341331);
INSERT INTO "measurements" VALUES(2,'artefacts.red_std',0.1449515);
INSERT INTO "measurements" VALUES(2,'artefacts.small_piece_share',0.0752933);
INSERT INTO "measurements" VALUES(2,'artefacts.spur_share',0.0151385);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_contrast',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.template1_histogram_distance',0.1374969);
INSERT INTO "measurements" VALUES(2,'artefacts.template2_histogram_distance',0.1061913);
INSERT INTO "measurements" VALUES(2,'artefacts.template3_histogram_distance',0.3366891);
INSERT INTO "measurements" VALUES(2,'artefacts.template4_histogram_distance',0.2351439);
INSERT INTO "measurements" VALUES(2,'artefacts.tenengrad_per_mm',9.5391665);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm',0.1501249);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm_std',0.0572527);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast',1.166721);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast_std',0.3364966);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation',0.274304);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation_std',0.3264742);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity',0.7398474);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity_std',0.156321);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy',0.3816964);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy_std',0.0665788);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity',0.6722741);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity_std',0.0641328);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_mm2',1.8099839999999995932e+00);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_pieces',2.0);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_share',0.868421052631579);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u',0.0597905);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u_std',0.0217612);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v',0.0914245);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v_std',0.0381852);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y',0.6299273);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y_std',0.1361399);
INSERT INTO "measurements" VALUES(2,'ink.area_mm2',0.81184);
INSERT INTO "measurements" VALUES(2,'ink.circled_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.circled_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.share',1.65169270833333325931e-01);
INSERT INTO "measurements" VALUES(2,'ink.suspect_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.suspect_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.tissue_share',1.31578947368421045327e-01);
INSERT INTO "measurements" VALUES(2,'normalize.applied',1.0);
INSERT INTO "measurements" VALUES(2,'stain.eosin',0.249124214053154);
INSERT INTO "measurements" VALUES(2,'stain.haematoxylin',4.51028019189834594726e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue',8.31942379474639892578e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue_spread',2.49678604304790496826e-02);
INSERT INTO "measurements" VALUES(2,'stain.is_he',1.0);
INSERT INTO "measurements" VALUES(2,'stain.saturation',2.90769070386886596679e-01);
INSERT INTO "measurements" VALUES(2,'stain.saturation_spread',5.97993507981300354003e-02);
INSERT INTO "measurements" VALUES(2,'stain.separation_degrees',1.59020643234252929683e+01);
INSERT INTO "measurements" VALUES(2,'tissue.area_mm2',2.084224);
INSERT INTO "measurements" VALUES(2,'tissue.cut_off_mm',0.0);
INSERT INTO "measurements" VALUES(2,'tissue.discarded_mm2',0.000576);
INSERT INTO "measurements" VALUES(2,'tissue.scan_length_mm',2.56);
INSERT INTO "measurements" VALUES(2,'tissue.share',4.24036458333333310388e-01);
INSERT INTO "measurements" VALUES(2,'tissue.sides_reached',0.0);
CREATE TABLE notifications (
	id INTEGER NOT NULL, 
	result_id INTEGER NOT NULL, 
	target VARCHAR NOT NULL, 
	tries INTEGER NOT NULL, 
	due_at DATETIME NOT NULL, 
	CONSTRAINT pk_notifications PRIMARY KEY (id), 
	CONSTRAINT fk_notifications_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE
);
CREATE TABLE requests (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	slide_id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	details JSON NOT NULL, 
	CONSTRAINT fk_requests_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE
);
CREATE TABLE results (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	slide_id INTEGER NOT NULL, 
	is_current BOOLEAN NOT NULL, 
	signature VARCHAR, 
	edits VARCHAR NOT NULL, 
	recorded_at DATETIME NOT NULL, 
	report JSON NOT NULL, 
	CONSTRAINT fk_results_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE
);
INSERT INTO "results" VALUES(1,1,1,'1aa5dbdeb24b6261c7a275a6a49d16fc','','2027-01-02 05:14:33.579805','{"format": 1, "slide": {"name": "cut.tiff", "path": "/srv/scans/cut.tiff", "id": 1, "source": "scans", "folder": "cut.tiff", "size_bytes": 3000, "format": null, "width": null, "height": null, "origin": [0, 0], "levels": null, "magnification": null, "mpp": null, "mpp_xy": null, "mpp_assumed": false}, "state": "damaged", "verdict": null, "reasons": ["The file is truncated: its list of tiles is cut short. Copy or scan the slide again."], "flags": [], "measurements": {}, "stages": {}, "masks": [], "files": [], "corrected": {"state": "skipped", "cause": null, "corrections": [], "seconds": null, "size_bytes": null}, "fingerprint": "c2e4f0cf78fedfeb", "seconds": 0.1136, "finished_at": "2027-01-02T05:14:33.547958Z"}');
INSERT INTO "results" VALUES(2,2,1,'0f7aa08798a584330eb32acabed4d3a7','','2027-01-02 05:14:33.817597','{"format": 1, "slide": {"name": "inked.tiff", "path": "/srv/scans/case/inked.tiff", "id": 2, "source": "scans", "folder": "case/inked.tiff", "size_bytes": 18280, "format": "generic-tiff", "width": 320, "height": 240, "origin": [0, 0], "levels": 1, "magnification": null, "mpp": 8.0, "mpp_xy": [8.0, 8.0], "mpp_assumed": false}, "state": "done", "verdict": "review", "reasons": ["Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "Blue marker ink (0.81 mm\u00b2) covers 13% of the tissue, top.", "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer."], "flags": [{"verdict": "review", "reason": "Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "region": null, "stage": "missing_check"}, {"verdict": "pass", "reason": "Blue marker ink (0.81 mm\u00b2) covers 13% of the tissue, top.", "region": {"x": 4, "y": 37, "width": 314, "height": 82, "place": "top"}, "stage": "ink"}, {"verdict": "pass", "reason": "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer.", "region": null, "stage": "stain"}], "measurements": {"tissue.share": 0.4240364583333333, "tissue.sides_reached": 0.0, "tissue.area_mm2": 2.084224, "tissue.discarded_mm2": 0.000576, "tissue.cut_off_mm": 0.0, "tissue.scan_length_mm": 2.56, "ink.share": 0.16516927083333333, "ink.tissue_share": 0.13157894736842105, "ink.area_mm2": 0.81184, "ink.opaque_tissue_share": 0.0, "ink.opaque_area_mm2": 0.0, "ink.suspect_tissue_share": 0.0, "ink.suspect_area_mm2": 0.0, "ink.circled_tissue_share": 0.0, "ink.circled_area_mm2": 0.0, "stain.hue": 0.8319423794746399, "stain.hue_spread": 0.02496786043047905, "stain.saturation": 0.2907690703868866, "stain.saturation_spread": 0.059799350798130035, "stain.is_he": 1.0, "stain.separation_degrees": 15.902064323425293, "stain.haematoxylin": 0.4510280191898346, "stain.eosin": 0.249124214053154, "artefacts.fold_share": 0.0, "artefacts.bubble_share": 0.0, "artefacts.edge_share": 0.0, "artefacts.dust_share": 0.0, "artefacts.stripe_share": 0.0, "artefacts.missing_share": 0.0, "artefacts.usable_share": 0.868421052631579, "artefacts.edge_scan_share": 0.0, "artefacts.stripe_contrast": 0.0, "artefacts.fold_mm2": 0.0, "artefacts.bubble_mm2": 0.0, "artefacts.edge_mm2": 0.0, "artefacts.dust_mm2": 0.0, "artefacts.stripe_mm2": 0.0, "artefacts.missing_mm2": 0.0, "artefacts.usable_mm2": 1.8099839999999996, "artefacts.bright_share": 0.4765885, "artefacts.glass_mm2": 2.830976, "artefacts.dark_share": 0.0015661, "artefacts.flat_share": 0.0, "artefacts.spur_share": 0.0151385, "artefacts.small_piece_share": 0.0752933, "artefacts.usable_pieces": 2.0, "artefacts.fatlike_count": 0.0, "artefacts.fatlike_mean_mm2": 0.0, "artefacts.fatlike_max_mm2": 0.0, "artefacts.fatlike_share": 0.0, "artefacts.hole_count": 275.0, "artefacts.hole_mean_mm2": 0.0005574, "artefacts.hole_max_mm2": 0.050368, "artefacts.hole_share": 0.073543, "artefacts.fragment_count": 2.0, "artefacts.fragment_mean_mm2": 0.000832, "artefacts.fragment_max_mm2": 0.001536, "artefacts.fragment_share": 0.0007984, "artefacts.brightness": 0.6059784, "artefacts.brightness_std": 0.137867, "artefacts.red": 0.7341331, "artefacts.red_std": 0.1449515, "artefacts.green": 0.5532543, "artefacts.green_std": 0.1420434, "artefacts.blue": 0.7514143, "artefacts.blue_std": 0.1124202, "artefacts.michelson_contrast": 0.8398959, "artefacts.texture_contrast": 1.166721, "artefacts.texture_contrast_std": 0.3364966, "artefacts.texture_dissimilarity": 0.7398474, "artefacts.texture_dissimilarity_std": 0.156321, "artefacts.texture_homogeneity": 0.6722741, "artefacts.texture_homogeneity_std": 0.0641328, "artefacts.texture_asm": 0.1501249, "artefacts.texture_asm_std": 0.0572527, "artefacts.texture_energy": 0.3816964, "artefacts.texture_energy_std": 0.0665788, "artefacts.texture_correlation": 0.274304, "artefacts.texture_correlation_std": 0.3264742, "artefacts.tenengrad_per_mm": 9.5391665, "artefacts.yuv_y": 0.6299273, "artefacts.yuv_y_std": 0.1361399, "artefacts.yuv_u": 0.0597905, "artefacts.yuv_u_std": 0.0217612, "artefacts.yuv_v": 0.0914245, "artefacts.yuv_v_std": 0.0381852, "artefacts.haematoxylin_od": 0.1778159, "artefacts.haematoxylin_od_std": 0.1696739, "artefacts.eosin_od": 0.1024344, "artefacts.eosin_od_std": 0.0397729, "artefacts.dab_od": 0.0878589, "artefacts.dab_od_std": 0.055797, "artefacts.template1_histogram_distance": 0.1374969, "artefacts.template2_histogram_distance": 0.1061913, "artefacts.template3_histogram_distance": 0.3366891, "artefacts.template4_histogram_distance": 0.2351439, "artefacts.glass_brightness": 0.9572097, "artefacts.glass_brightness_std": 0.0041636, "artefacts.glass_red": 0.9568847, "artefacts.glass_red_std": 0.0050404, "artefacts.glass_green": 0.9565779, "artefacts.glass_green_std": 0.0045833, "artefacts.glass_blue": 0.9644369, "artefacts.glass_blue_std": 0.0054173, "artefacts.glass_michelson_contrast": 0.0625173, "artefacts.glass_texture_contrast": 0.1602431, "artefacts.glass_texture_contrast_std": 0.2902632, "artefacts.glass_texture_dissimilarity": 0.0777662, "artefacts.glass_texture_dissimilarity_std": 0.1401138, "artefacts.glass_texture_homogeneity": 0.9691343, "artefacts.glass_texture_homogeneity_std": 0.0557032, "artefacts.glass_texture_asm": 0.8894794, "artefacts.glass_texture_asm_std": 0.1934426, "artefacts.glass_texture_energy": 0.9359668, "artefacts.glass_texture_energy_std": 0.1159552, "artefacts.glass_texture_correlation": 0.8502314, "artefacts.glass_texture_correlation_std": 0.2604775, "artefacts.glass_tenengrad_per_mm": 0.3408732, "normalize.applied": 1.0}, "stages": {"tissue": {"version": "1", "model": null, "backend": null, "outcome": "ok", "cause": null, "required": true, "seconds": 0.0103, "settings": {"model": null, "gap_mm": 0.1, "debris_mm2": 0.004, "min_area_mm2": 0.02, "max_cut_off_mm": 0.75, "field_mm": 2.0}, "regions": {"tissue": [{"x": 32, "y": 16, "width": 252, "height": 200, "place": "centre"}], "cut_off": []}, "parameters": {}}, "ink": {"version": "1", "model": null, "backend": null, "outcome": "ok", "cause": null, "required": true, "seconds": 0.0585, "settings": {"model": null, "max_opaque_share": 0.002, "max_suspect_share": 0.001}, "regions": {"opaque": [], "suspect": [], "ink": [{"x": 4, "y": 37, "width": 314, "height": 82, "place": "top"}]}, "parameters": {"colours": {"blue": 1.0}}}, "focus": {"version": "1", "model": "focus.onnx@6b2a3914aa61", "backend": null, "outcome": "skipped", "cause": "at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer", "required": true, "seconds": 0.0001, "settings": {"blur_um": 1.0, "review_share": 0.05, "rescan_share": 0.1, "probes": 400, "max_probes": 2500}, "regions": {}, "parameters": {}}, "restore": {"version": "1", "model": "restorer.onnx@422d4cbc97f0", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": false, "seconds": 0.0871, "settings": {"method": "field", "model": null, "reference": null}, "regions": {}, "parameters": {"method": "field", "stain_from": "slide"}}, "stain": {"version": "1", "model": null, "backend": null, "outcome": "ok", "cause": null, "required": true, "seconds": 0.0078, "settings": {"expect_he": false, "weak_haematoxylin": 0.25, "weak_eosin": 0.04, "heavy_haematoxylin": 1.9, "heavy_eosin": 1.1, "max_unevenness": 0.45}, "regions": {}, "parameters": {"haematoxylin": {"density": [0.529, 0.735, 0.423], "colour": "#482d5c"}, "eosin": {"density": [0.291, 0.873, 0.392], "colour": "#7d2063"}, "nuclei_resolved": false}}, "artefacts": {"version": "1", "model": null, "backend": null, "outcome": "ok", "cause": null, "required": true, "seconds": 0.0477, "settings": {"max_fold_share": 0.02, "max_bubble_share": 0.01, "max_edge_share": 0.005, "max_dust_share": 0.01, "max_stripe_contrast": 0.05, "max_missing_share": 0.001, "templates": []}, "regions": {}, "parameters": {"stripes": "vertical"}}, "normalize": {"version": "1", "model": "template.npz@f21f8259e964", "backend": null, "outcome": "ok", "cause": null, "required": false, "seconds": 0.0246, "settings": {"method": "bejnordi", "template": null, "model": null, "full": false, "max_gain": 5.0}, "regions": {}, "parameters": {}}}, "masks": ["tissue", "ink", "opaque", "suspect", "circled", "fold", "bubble", "edge", "dust", "stripe", "missing", "usable"], "files": ["ink.xml", "ink.geojson"], "corrected": {"state": "written", "cause": null, "corrections": ["Marker ink removed by a smooth field of colour transforms. All fine detail comes from the scanned pixels.", "stain normalized (bejnordi)"], "seconds": 0.7517, "size_bytes": 18174}, "fingerprint": "c2e4f0cf78fedfeb", "seconds": 0.3693, "finished_at": "2027-01-02T05:14:33.779038Z"}');
CREATE TABLE slides (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	source_id INTEGER NOT NULL, 
	path BLOB NOT NULL, 
	name VARCHAR NOT NULL, 
	folder VARCHAR, 
	folder_key VARCHAR, 
	stamp VARCHAR, 
	signature VARCHAR, 
	edits VARCHAR NOT NULL, 
	size_bytes BIGINT NOT NULL, 
	state VARCHAR NOT NULL, 
	verdict VARCHAR, 
	reason VARCHAR, 
	corrected VARCHAR, 
	decision VARCHAR, 
	rescanned_as INTEGER, 
	urgency INTEGER NOT NULL, 
	batch VARCHAR, 
	failures INTEGER NOT NULL, 
	arrived_at DATETIME NOT NULL, 
	quiet_at DATETIME, 
	due_at DATETIME, 
	finished_at DATETIME, 
	CONSTRAINT fk_slides_rescanned_as FOREIGN KEY(rescanned_as) REFERENCES slides (id) ON DELETE SET NULL, 
	CONSTRAINT fk_slides_source_id FOREIGN KEY(source_id) REFERENCES sources (id), 
	CONSTRAINT uq_slides_folder_key UNIQUE (folder_key), 
	CONSTRAINT uq_slides_source_id_path UNIQUE (source_id, path)
);
INSERT INTO "slides" VALUES(1,1,X'6375742E74696666','cut.tiff','cut.tiff','6375742e74696666','3000:1798866871869931657:1798866871869931657:','1aa5dbdeb24b6261c7a275a6a49d16fc','',3000,'damaged',NULL,'The file is truncated: its list of tiles is cut short. Copy or scan the slide again.','skipped',NULL,NULL,6,'beb0be47631740dbbeb0d9430e852606',0,'2027-01-02 05:14:32.753949','2027-01-02 05:14:32.939381',NULL,'2027-01-02 05:14:33.547958');
INSERT INTO "slides" VALUES(2,1,X'636173652F696E6B65642E74696666','case/inked.tiff','case/inked.tiff','636173652f696e6b65642e74696666','18280:1798866871869492975:1798866871869492975:','0f7aa08798a584330eb32acabed4d3a7','',18280,'done','review','Not checked for focus: at 8 µm a pixel the image is too coarse to show focus, which needs 2.5 µm or finer.','written','accept',NULL,0,'beb0be47631740dbbeb0d9430e852606',0,'2027-01-02 05:14:32.754154','2027-01-02 05:14:32.943401',NULL,'2027-01-02 05:14:33.779038');
CREATE TABLE sources (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	root BLOB NOT NULL, 
	prefixed BOOLEAN NOT NULL, 
	CONSTRAINT pk_sources PRIMARY KEY (id), 
	CONSTRAINT uq_sources_name UNIQUE (name)
);
INSERT INTO "sources" VALUES(1,'scans',X'2F7372762F7363616E73',0);
CREATE TABLE stage_results (
	result_id INTEGER NOT NULL, 
	stage VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	model VARCHAR, 
	backend VARCHAR, 
	outcome VARCHAR NOT NULL, 
	seconds DOUBLE NOT NULL, 
	CONSTRAINT pk_stage_results PRIMARY KEY (result_id, stage), 
	CONSTRAINT fk_stage_results_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE
);
INSERT INTO "stage_results" VALUES(2,'tissue','1',NULL,NULL,'ok',0.0103);
INSERT INTO "stage_results" VALUES(2,'ink','1',NULL,NULL,'ok',0.0585);
INSERT INTO "stage_results" VALUES(2,'focus','1','focus.onnx@6b2a3914aa61',NULL,'skipped',0.0001);
INSERT INTO "stage_results" VALUES(2,'restore','1','restorer.onnx@422d4cbc97f0','onnxruntime','ok',0.0871);
INSERT INTO "stage_results" VALUES(2,'stain','1',NULL,NULL,'ok',0.0078);
INSERT INTO "stage_results" VALUES(2,'artefacts','1',NULL,NULL,'ok',0.0477);
INSERT INTO "stage_results" VALUES(2,'normalize','1','template.npz@f21f8259e964',NULL,'ok',0.0246);
CREATE INDEX ix_sources_root ON sources (root);
CREATE INDEX ix_slides_batch ON slides (batch);
CREATE INDEX ix_slides_corrected_due_at ON slides (corrected, due_at);
CREATE INDEX ix_slides_rescanned_as ON slides (rescanned_as);
CREATE INDEX ix_slides_signature ON slides (signature);
CREATE INDEX ix_slides_source_id_finished_at ON slides (source_id, finished_at);
CREATE INDEX ix_slides_source_id_state_verdict ON slides (source_id, state, verdict);
CREATE INDEX ix_slides_state_due_at ON slides (state, due_at);
CREATE INDEX ix_slides_urgency_arrived_at_id ON slides (urgency, arrived_at, id);
CREATE INDEX ix_attempts_finished_at ON attempts (finished_at);
CREATE INDEX ix_attempts_slide_id ON attempts (slide_id);
CREATE INDEX ix_requests_slide_id ON requests (slide_id);
CREATE INDEX ix_results_slide_id ON results (slide_id);
CREATE UNIQUE INDEX uq_results_current ON results (slide_id) WHERE is_current = 1;
CREATE INDEX ix_decisions_result_id ON decisions (result_id);
CREATE INDEX ix_decisions_slide_id ON decisions (slide_id);
CREATE INDEX ix_notifications_due_at ON notifications (due_at);
CREATE INDEX ix_notifications_result_id ON notifications (result_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('slides',2);
INSERT INTO "sqlite_sequence" VALUES('attempts',3);
INSERT INTO "sqlite_sequence" VALUES('results',2);
COMMIT;
