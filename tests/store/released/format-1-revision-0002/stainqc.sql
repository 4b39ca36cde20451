BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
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
INSERT INTO "attempts" VALUES(1,1,'judge','2027-01-02 15:35:03.627804','2027-01-02 15:35:03.777712','ok',NULL,0,3000,0);
INSERT INTO "attempts" VALUES(2,2,'judge','2027-01-02 15:35:03.813058','2027-01-02 15:35:04.671145','ok',NULL,76800,18532,0);
INSERT INTO "attempts" VALUES(3,2,'render','2027-01-02 15:35:04.710083','2027-01-02 15:35:05.652991','ok',NULL,76800,18532,18512);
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
INSERT INTO "decisions" VALUES(1,2,2,'accept','Ada','Seen.','2027-01-02 15:35:05.771581');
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
INSERT INTO "measurements" VALUES(2,'artefacts.blue',0.7455786);
INSERT INTO "measurements" VALUES(2,'artefacts.blue_std',0.10223);
INSERT INTO "measurements" VALUES(2,'artefacts.bright_share',0.5146094);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness',0.6027876);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness_std',0.1081799);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od',0.0968356);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od_std',0.0514609);
INSERT INTO "measurements" VALUES(2,'artefacts.dark_share',0.0012899);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_scan_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od',0.1122443);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od_std',0.0285222);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_count',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_max_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_mean_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.flat_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_count',1.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_max_mm2',0.000384);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_mean_mm2',0.000384);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_share',0.000172);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue',0.9646166);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue_std',0.0090574);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness',0.956571);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness_std',0.0094149);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green',0.9555136);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green_std',0.0110989);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_michelson_contrast',0.2571293);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_mm2',2.682432);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red',0.957401);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red_std',0.0090965);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_tenengrad_per_mm',2.3330965);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm',0.8558116);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm_std',0.2258329);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast',0.2155671);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast_std',0.3541511);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation',0.818511);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation_std',0.2778252);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity',0.1055363);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity_std',0.1726883);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy',0.9141773);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy_std',0.1417446);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity',0.9579079);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity_std',0.0690917);
INSERT INTO "measurements" VALUES(2,'artefacts.green',0.5461353);
INSERT INTO "measurements" VALUES(2,'artefacts.green_std',0.1103057);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od',0.1522077);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od_std',0.0868146);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_count',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_max_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_mean_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.michelson_contrast',0.8375022);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.red',0.7450644);
INSERT INTO "measurements" VALUES(2,'artefacts.red_std',0.1080525);
INSERT INTO "measurements" VALUES(2,'artefacts.small_piece_share',0.0624015);
INSERT INTO "measurements" VALUES(2,'artefacts.spur_share',0.0074526);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_contrast',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.template1_histogram_distance',0.1588466);
INSERT INTO "measurements" VALUES(2,'artefacts.template2_histogram_distance',0.1134076);
INSERT INTO "measurements" VALUES(2,'artefacts.template3_histogram_distance',0.3866486);
INSERT INTO "measurements" VALUES(2,'artefacts.template4_histogram_distance',0.2633565);
INSERT INTO "measurements" VALUES(2,'artefacts.tenengrad_per_mm',9.3294201);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm',0.1448982);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm_std',0.0437931);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast',1.2031674);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast_std',0.3171272);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation',0.2324324);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation_std',0.2948979);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity',0.7601736);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity_std',0.1380899);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy',0.3765518);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy_std',0.05574);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity',0.6637041);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity_std',0.055511);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_mm2',1.766144);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_pieces',2.0);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_share',7.91010978301372902343e-01);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u',0.0576948);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u_std',0.0103062);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v',0.1023971);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v_std',0.0203257);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y',0.6283516);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y_std',0.1073732);
INSERT INTO "measurements" VALUES(2,'ink.area_mm2',6.29823999999999939447e-01);
INSERT INTO "measurements" VALUES(2,'ink.circled_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.circled_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.share',1.28138020833333338144e-01);
INSERT INTO "measurements" VALUES(2,'ink.suspect_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.suspect_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.tissue_share',0.208989021698627);
INSERT INTO "measurements" VALUES(2,'normalize.applied',1.0);
INSERT INTO "measurements" VALUES(2,'stain.eosin',2.48037785291671752929e-01);
INSERT INTO "measurements" VALUES(2,'stain.haematoxylin',4.4268563389778137207e-01);
INSERT INTO "measurements" VALUES(2,'stain.he_probability',9.94897544384002685546e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue',8.33260834217071533203e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue_spread',2.35725138336420059204e-02);
INSERT INTO "measurements" VALUES(2,'stain.is_cytology',0.0);
INSERT INTO "measurements" VALUES(2,'stain.is_he',1.0);
INSERT INTO "measurements" VALUES(2,'stain.is_ihc',0.0);
INSERT INTO "measurements" VALUES(2,'stain.is_special',0.0);
INSERT INTO "measurements" VALUES(2,'stain.saturation',2.89914160966873168945e-01);
INSERT INTO "measurements" VALUES(2,'stain.saturation_spread',5.9421103447675704956e-02);
INSERT INTO "measurements" VALUES(2,'stain.separation_degrees',1.5529458999633789062e+01);
INSERT INTO "measurements" VALUES(2,'stain.strength',0.40599325299263);
INSERT INTO "measurements" VALUES(2,'tissue.area_mm2',2.232768);
INSERT INTO "measurements" VALUES(2,'tissue.cut_off_mm',0.0);
INSERT INTO "measurements" VALUES(2,'tissue.discarded_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'tissue.scan_length_mm',2.56);
INSERT INTO "measurements" VALUES(2,'tissue.share',0.4542578125);
INSERT INTO "measurements" VALUES(2,'tissue.sides_reached',0.0);
CREATE TABLE notifications (
	id INTEGER NOT NULL, 
	result_id INTEGER NOT NULL, 
	target VARCHAR NOT NULL, 
	tries INTEGER NOT NULL, 
	due_at DATETIME NOT NULL, standing VARCHAR, 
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
INSERT INTO "requests" VALUES(1,2,'announce','{}');
CREATE TABLE results (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	slide_id INTEGER NOT NULL, 
	is_current BOOLEAN NOT NULL, 
	signature VARCHAR, 
	edits VARCHAR NOT NULL, 
	recorded_at DATETIME NOT NULL, 
	report JSON NOT NULL, content VARCHAR, 
	CONSTRAINT fk_results_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE
);
INSERT INTO "results" VALUES(1,1,1,'7d99951176d0b051803ad0f433d4359b','','2027-01-02 15:35:03.763326','{"format": 1, "slide": {"name": "cut.tiff", "path": "/srv/scans/cut.tiff", "id": 1, "source": "scans", "folder": "cut.tiff", "size_bytes": 3000, "format": null, "width": null, "height": null, "origin": [0, 0], "levels": null, "magnification": null, "mpp": null, "mpp_xy": null, "mpp_assumed": false}, "state": "damaged", "verdict": null, "reasons": ["The file is truncated: its list of tiles is cut short. Copy or scan the slide again."], "flags": [], "measurements": {}, "stages": {}, "judged_with": {}, "masks": [], "files": [], "verification": {"state": "skipped", "cause": null, "seconds": null, "checksum": null}, "corrected": {"state": "skipped", "cause": null, "corrections": [], "seconds": null, "size_bytes": null, "fingerprint": null}, "measuring_fingerprint": "81202c03de36cc18", "fingerprint": "b1e2194db10ad8fb", "seconds": 0.0174, "finished_at": "2027-01-02T15:35:03.676653Z"}','e620674216878fb8f9bd367dc0c96ec9');
INSERT INTO "results" VALUES(2,2,1,'2185409fbdf7a76b92b225b357cea37d','','2027-01-02 15:35:04.650427','{"format": 1, "slide": {"name": "inked.tiff", "path": "/srv/scans/case/inked.tiff", "id": 2, "source": "scans", "folder": "case/inked.tiff", "size_bytes": 18532, "format": "generic-tiff", "width": 320, "height": 240, "origin": [0, 0], "levels": 1, "magnification": null, "mpp": 8.0, "mpp_xy": [8.0, 8.0], "mpp_assumed": false}, "state": "done", "verdict": "review", "reasons": ["Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "Blue marker ink (0.63 mm\u00b2) covers 21% of the tissue, top.", "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer."], "flags": [{"verdict": "review", "reason": "Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "region": null, "stage": "missing_check"}, {"verdict": "pass", "reason": "Blue marker ink (0.63 mm\u00b2) covers 21% of the tissue, top.", "region": {"x": 11, "y": 38, "width": 299, "height": 74, "place": "top"}, "stage": "ink"}, {"verdict": "pass", "reason": "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer.", "region": null, "stage": "stain"}], "measurements": {"tissue.share": 0.4542578125, "tissue.sides_reached": 0.0, "tissue.area_mm2": 2.232768, "tissue.discarded_mm2": 0.0, "tissue.cut_off_mm": 0.0, "tissue.scan_length_mm": 2.56, "ink.share": 0.12813802083333334, "ink.tissue_share": 0.208989021698627, "ink.area_mm2": 0.6298239999999999, "ink.opaque_tissue_share": 0.0, "ink.opaque_area_mm2": 0.0, "ink.suspect_tissue_share": 0.0, "ink.suspect_area_mm2": 0.0, "ink.circled_tissue_share": 0.0, "ink.circled_area_mm2": 0.0, "stain.is_he": 1.0, "stain.is_ihc": 0.0, "stain.is_special": 0.0, "stain.is_cytology": 0.0, "stain.he_probability": 0.9948975443840027, "stain.hue": 0.8332608342170715, "stain.hue_spread": 0.023572513833642006, "stain.saturation": 0.28991416096687317, "stain.saturation_spread": 0.059421103447675705, "stain.strength": 0.40599325299263, "stain.haematoxylin": 0.44268563389778137, "stain.eosin": 0.24803778529167175, "stain.separation_degrees": 15.529458999633789, "artefacts.fold_share": 0.0, "artefacts.bubble_share": 0.0, "artefacts.edge_share": 0.0, "artefacts.dust_share": 0.0, "artefacts.stripe_share": 0.0, "artefacts.missing_share": 0.0, "artefacts.usable_share": 0.7910109783013729, "artefacts.edge_scan_share": 0.0, "artefacts.stripe_contrast": 0.0, "artefacts.fold_mm2": 0.0, "artefacts.bubble_mm2": 0.0, "artefacts.edge_mm2": 0.0, "artefacts.dust_mm2": 0.0, "artefacts.stripe_mm2": 0.0, "artefacts.missing_mm2": 0.0, "artefacts.usable_mm2": 1.766144, "artefacts.bright_share": 0.5146094, "artefacts.glass_mm2": 2.682432, "artefacts.dark_share": 0.0012899, "artefacts.flat_share": 0.0, "artefacts.spur_share": 0.0074526, "artefacts.small_piece_share": 0.0624015, "artefacts.usable_pieces": 2.0, "artefacts.fatlike_count": 0.0, "artefacts.fatlike_mean_mm2": 0.0, "artefacts.fatlike_max_mm2": 0.0, "artefacts.fatlike_share": 0.0, "artefacts.hole_count": 0.0, "artefacts.hole_mean_mm2": 0.0, "artefacts.hole_max_mm2": 0.0, "artefacts.hole_share": 0.0, "artefacts.fragment_count": 1.0, "artefacts.fragment_mean_mm2": 0.000384, "artefacts.fragment_max_mm2": 0.000384, "artefacts.fragment_share": 0.000172, "artefacts.brightness": 0.6027876, "artefacts.brightness_std": 0.1081799, "artefacts.red": 0.7450644, "artefacts.red_std": 0.1080525, "artefacts.green": 0.5461353, "artefacts.green_std": 0.1103057, "artefacts.blue": 0.7455786, "artefacts.blue_std": 0.10223, "artefacts.michelson_contrast": 0.8375022, "artefacts.texture_contrast": 1.2031674, "artefacts.texture_contrast_std": 0.3171272, "artefacts.texture_dissimilarity": 0.7601736, "artefacts.texture_dissimilarity_std": 0.1380899, "artefacts.texture_homogeneity": 0.6637041, "artefacts.texture_homogeneity_std": 0.055511, "artefacts.texture_asm": 0.1448982, "artefacts.texture_asm_std": 0.0437931, "artefacts.texture_energy": 0.3765518, "artefacts.texture_energy_std": 0.05574, "artefacts.texture_correlation": 0.2324324, "artefacts.texture_correlation_std": 0.2948979, "artefacts.tenengrad_per_mm": 9.3294201, "artefacts.yuv_y": 0.6283516, "artefacts.yuv_y_std": 0.1073732, "artefacts.yuv_u": 0.0576948, "artefacts.yuv_u_std": 0.0103062, "artefacts.yuv_v": 0.1023971, "artefacts.yuv_v_std": 0.0203257, "artefacts.haematoxylin_od": 0.1522077, "artefacts.haematoxylin_od_std": 0.0868146, "artefacts.eosin_od": 0.1122443, "artefacts.eosin_od_std": 0.0285222, "artefacts.dab_od": 0.0968356, "artefacts.dab_od_std": 0.0514609, "artefacts.template1_histogram_distance": 0.1588466, "artefacts.template2_histogram_distance": 0.1134076, "artefacts.template3_histogram_distance": 0.3866486, "artefacts.template4_histogram_distance": 0.2633565, "artefacts.glass_brightness": 0.956571, "artefacts.glass_brightness_std": 0.0094149, "artefacts.glass_red": 0.957401, "artefacts.glass_red_std": 0.0090965, "artefacts.glass_green": 0.9555136, "artefacts.glass_green_std": 0.0110989, "artefacts.glass_blue": 0.9646166, "artefacts.glass_blue_std": 0.0090574, "artefacts.glass_michelson_contrast": 0.2571293, "artefacts.glass_texture_contrast": 0.2155671, "artefacts.glass_texture_contrast_std": 0.3541511, "artefacts.glass_texture_dissimilarity": 0.1055363, "artefacts.glass_texture_dissimilarity_std": 0.1726883, "artefacts.glass_texture_homogeneity": 0.9579079, "artefacts.glass_texture_homogeneity_std": 0.0690917, "artefacts.glass_texture_asm": 0.8558116, "artefacts.glass_texture_asm_std": 0.2258329, "artefacts.glass_texture_energy": 0.9141773, "artefacts.glass_texture_energy_std": 0.1417446, "artefacts.glass_texture_correlation": 0.818511, "artefacts.glass_texture_correlation_std": 0.2778252, "artefacts.glass_tenengrad_per_mm": 2.3330965, "normalize.applied": 1.0}, "stages": {"tissue": {"version": "2", "model": "overview.onnx@42c1ed647f34", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.0999, "settings": {"model": null, "gap_mm": 0.1, "debris_mm2": 0.004, "min_area_mm2": 0.02, "max_cut_off_mm": 0.75, "field_mm": 2.0}, "regions": {"tissue": [{"x": 40, "y": 24, "width": 239, "height": 190, "place": "centre"}], "cut_off": []}, "parameters": {}}, "ink": {"version": "2", "model": "overview.onnx@42c1ed647f34, circled.onnx@d5d329b51f29", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.1123, "settings": {"model": null, "circled_model": null, "max_opaque_share": 0.002, "max_suspect_share": 0.001}, "regions": {"opaque": [], "suspect": [], "ink": [{"x": 11, "y": 38, "width": 299, "height": 74, "place": "top"}]}, "parameters": {"colours": {"blue": 1.0}, "edited": false}}, "focus": {"version": "1", "model": "focus.onnx@17f22090c557", "backend": null, "outcome": "skipped", "cause": "at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer", "required": true, "seconds": 0.0001, "settings": {"model": null, "blur_um": 0.9, "review_share": 0.05, "rescan_share": 0.1, "probes": 400, "max_probes": 2500}, "regions": {}, "parameters": {}}, "restore": {"version": "3", "model": "restorer.onnx@4ec1f2fbe72f", "backend": null, "outcome": "ok", "cause": null, "required": false, "seconds": 0.0602, "settings": {"method": "field", "model": null, "reference": null}, "regions": {}, "parameters": {"method": "field", "stain_from": "slide"}}, "stain": {"version": "2", "model": "stain.onnx@1b7fe82e3ee1", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.136, "settings": {"kind": null, "names": {}, "min_he_probability": 0.9, "model": null, "expect_he": false, "weak_haematoxylin": 0.15, "weak_eosin": 0.03, "heavy_haematoxylin": 1.9, "heavy_eosin": 1.1, "max_unevenness": 0.5, "min_strength": {}, "max_strength": {}}, "regions": {}, "parameters": {"kind": "H&E", "looks_like": "H&E", "probabilities": {"H&E": 0.995, "IHC": 0.003, "special": 0.001, "cytology": 0.0, "unstained": 0.001}, "nuclei_resolved": false, "small_field": false, "haematoxylin": {"density": [0.518, 0.736, 0.436], "colour": "#4a2d5a"}, "eosin": {"density": [0.295, 0.877, 0.38], "colour": "#7c2066"}}}, "artefacts": {"version": "1", "model": null, "backend": null, "outcome": "ok", "cause": null, "required": true, "seconds": 0.098, "settings": {"max_fold_share": 0.02, "max_bubble_share": 0.01, "max_edge_share": 0.005, "max_dust_share": 0.01, "max_stripe_contrast": 0.05, "max_missing_share": 0.001, "templates": []}, "regions": {}, "parameters": {"stripes": "vertical"}}, "normalize": {"version": "4", "model": "template.npz@3d60438e96a9", "backend": null, "outcome": "ok", "cause": null, "required": false, "seconds": 0.0487, "settings": {"method": "bejnordi", "template": null, "model": null, "full": false, "max_gain": 5.0}, "regions": {}, "parameters": {}}}, "judged_with": {}, "masks": ["tissue", "ink", "opaque", "suspect", "circled", "fold", "bubble", "edge", "dust", "stripe", "missing", "usable"], "files": ["ink.xml", "ink.geojson"], "verification": {"state": "verified", "cause": null, "seconds": 0.0337, "checksum": "19013e64fdfb66db"}, "corrected": {"state": "written", "cause": null, "corrections": ["Marker ink removed by a smooth field of colour transforms. All fine detail comes from the scanned pixels.", "stain normalized (bejnordi)"], "seconds": 0.8435, "size_bytes": 18512, "fingerprint": "b73ffa8ec9cac642"}, "measuring_fingerprint": "81202c03de36cc18", "fingerprint": "b1e2194db10ad8fb", "seconds": 0.6525, "finished_at": "2027-01-02T15:35:04.410407Z"}','ee6e3540597aa19ff2a3674e04ae3d21');
CREATE TABLE results_folder (
	id INTEGER NOT NULL, 
	token VARCHAR NOT NULL, 
	root BLOB NOT NULL, 
	CONSTRAINT pk_results_folder PRIMARY KEY (id)
);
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
	asked JSON NOT NULL, 
	failures INTEGER NOT NULL, 
	arrived_at DATETIME NOT NULL, 
	quiet_at DATETIME, 
	due_at DATETIME, 
	finished_at DATETIME, verification VARCHAR, checked_stamp VARCHAR, obstacle VARCHAR, 
	CONSTRAINT fk_slides_rescanned_as FOREIGN KEY(rescanned_as) REFERENCES slides (id) ON DELETE SET NULL, 
	CONSTRAINT fk_slides_source_id FOREIGN KEY(source_id) REFERENCES sources (id), 
	CONSTRAINT uq_slides_folder_key UNIQUE (folder_key), 
	CONSTRAINT uq_slides_source_id_path UNIQUE (source_id, path)
);
INSERT INTO "slides" VALUES(1,1,X'6375742E74696666','cut.tiff','cut.tiff','6375742e74696666','3000:1798904101509959593:1798904101509959593:','7d99951176d0b051803ad0f433d4359b','',3000,'damaged',NULL,'The file is truncated: its list of tiles is cut short. Copy or scan the slide again.','skipped',NULL,NULL,6,'a27070d32926427d99d702b7c90b70c4','{}',0,'2027-01-02 15:35:02.144408','2027-01-02 15:35:03.504203',NULL,'2027-01-02 15:35:03.676653','skipped','3000:1798904101509959593:1798904101509959593:',NULL);
INSERT INTO "slides" VALUES(2,1,X'636173652F696E6B65642E74696666','case/inked.tiff','case/inked.tiff','636173652f696e6b65642e74696666','18532:1798904101509669297:1798904101509669297:','2185409fbdf7a76b92b225b357cea37d','',18532,'done','review','Not checked for focus: at 8 µm a pixel the image is too coarse to show focus, which needs 2.5 µm or finer.','written','accept',NULL,0,'a27070d32926427d99d702b7c90b70c4','{}',0,'2027-01-02 15:35:02.157027','2027-01-02 15:35:03.551576',NULL,'2027-01-02 15:35:04.410407','verified','18532:1798904101509669297:1798904101509669297:',NULL);
CREATE TABLE sources (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	root BLOB NOT NULL, 
	named BOOLEAN NOT NULL, 
	prefixed BOOLEAN NOT NULL, place JSON, 
	CONSTRAINT uq_sources_name UNIQUE (name)
);
INSERT INTO "sources" VALUES(1,'scans',X'2F7372762F7363616E73',0,0,NULL);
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
INSERT INTO "stage_results" VALUES(2,'tissue','2','overview.onnx@42c1ed647f34','onnxruntime','ok',0.0999);
INSERT INTO "stage_results" VALUES(2,'ink','2','overview.onnx@42c1ed647f34, circled.onnx@d5d329b51f29','onnxruntime','ok',0.1123);
INSERT INTO "stage_results" VALUES(2,'focus','1','focus.onnx@17f22090c557',NULL,'skipped',0.0001);
INSERT INTO "stage_results" VALUES(2,'restore','3','restorer.onnx@4ec1f2fbe72f',NULL,'ok',0.0602);
INSERT INTO "stage_results" VALUES(2,'stain','2','stain.onnx@1b7fe82e3ee1','onnxruntime','ok',0.136);
INSERT INTO "stage_results" VALUES(2,'artefacts','1',NULL,NULL,'ok',0.098);
INSERT INTO "stage_results" VALUES(2,'normalize','4','template.npz@3d60438e96a9',NULL,'ok',0.0487);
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
CREATE INDEX ix_slides_verification_due_at ON slides (verification, due_at);
CREATE INDEX ix_slides_obstacle ON slides (obstacle) WHERE obstacle IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sources',1);
INSERT INTO "sqlite_sequence" VALUES('slides',2);
INSERT INTO "sqlite_sequence" VALUES('attempts',3);
INSERT INTO "sqlite_sequence" VALUES('results',2);
INSERT INTO "sqlite_sequence" VALUES('requests',1);
COMMIT;
