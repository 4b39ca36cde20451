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
INSERT INTO "attempts" VALUES(1,1,'judge','2027-01-02 05:50:52.699453','2027-01-02 05:50:54.377288','ok',NULL,0,3000,0);
INSERT INTO "attempts" VALUES(2,2,'judge','2027-01-02 05:50:52.709461','2027-01-02 05:50:55.048941','ok',NULL,76800,18280,0);
INSERT INTO "attempts" VALUES(3,2,'render','2027-01-02 05:50:55.071913','2027-01-02 05:50:57.682744','ok',NULL,76800,18280,17990);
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
INSERT INTO "decisions" VALUES(1,2,2,'accept','Ada','Seen.','2027-01-02 05:50:58.379729');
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
INSERT INTO "measurements" VALUES(2,'artefacts.blue',0.7455272);
INSERT INTO "measurements" VALUES(2,'artefacts.blue_std',0.1028809);
INSERT INTO "measurements" VALUES(2,'artefacts.bright_share',0.493112);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness',0.6014273);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness_std',0.1097855);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od',0.0958339);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od_std',0.0518437);
INSERT INTO "measurements" VALUES(2,'artefacts.dark_share',0.0013883);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_scan_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od',0.1117089);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od_std',0.0289619);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_count',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_max_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_mean_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.flat_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_count',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_max_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_mean_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue',0.9639997);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue_std',0.0180758);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness',0.9557479);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness_std',0.0211193);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green',0.9546654);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green_std',0.0230952);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_michelson_contrast',0.8123448);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_mm2',2.702464);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red',0.9565924);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red_std',0.0179613);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_tenengrad_per_mm',2.4788656);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm',0.8435541);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm_std',0.2281498);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast',0.2287693);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast_std',0.3527506);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation',0.8081574);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation_std',0.2687508);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity',0.1109606);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity_std',0.1694524);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy',0.9075176);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy_std',0.1413008);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity',0.9559148);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity_std',0.0673988);
INSERT INTO "measurements" VALUES(2,'artefacts.green',0.5450226);
INSERT INTO "measurements" VALUES(2,'artefacts.green_std',0.1119927);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od',0.1554363);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od_std',0.0903743);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_count',268.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_max_mm2',0.000896);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_mean_mm2',0.0001213);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_share',0.0146931);
INSERT INTO "measurements" VALUES(2,'artefacts.michelson_contrast',0.8383497);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.red',0.7424264);
INSERT INTO "measurements" VALUES(2,'artefacts.red_std',0.1102263);
INSERT INTO "measurements" VALUES(2,'artefacts.small_piece_share',0.0414763);
INSERT INTO "measurements" VALUES(2,'artefacts.spur_share',0.0183375);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_contrast',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.template1_histogram_distance',0.1558933);
INSERT INTO "measurements" VALUES(2,'artefacts.template2_histogram_distance',0.1146676);
INSERT INTO "measurements" VALUES(2,'artefacts.template3_histogram_distance',0.3805358);
INSERT INTO "measurements" VALUES(2,'artefacts.template4_histogram_distance',0.2637641);
INSERT INTO "measurements" VALUES(2,'artefacts.tenengrad_per_mm',9.333684);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm',0.1424581);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm_std',0.0425561);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast',1.1971759);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast_std',0.3251875);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation',0.2219304);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation_std',0.2944405);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity',0.7637269);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity_std',0.1387463);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy',0.3733213);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy_std',0.0555818);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity',0.6610197);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity_std',0.0541794);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_mm2',1.63001599999999968737e+00);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_pieces',2.0);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_share',7.36651819286168740852e-01);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u',0.0583819);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u_std',0.0110627);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v',0.1013529);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v_std',0.0218223);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y',0.6269039);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y_std',0.1089407);
INSERT INTO "measurements" VALUES(2,'ink.area_mm2',8.66943999999999936889e-01);
INSERT INTO "measurements" VALUES(2,'ink.circled_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.circled_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.share',1.76380208333333343695e-01);
INSERT INTO "measurements" VALUES(2,'ink.suspect_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.suspect_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.tissue_share',2.63348180713831203636e-01);
INSERT INTO "measurements" VALUES(2,'normalize.applied',1.0);
INSERT INTO "measurements" VALUES(2,'stain.eosin',2.48900085687637329101e-01);
INSERT INTO "measurements" VALUES(2,'stain.haematoxylin',4.45584833621978759765e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue',8.32704842090606689453e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue_spread',2.3754810914397239685e-02);
INSERT INTO "measurements" VALUES(2,'stain.is_he',1.0);
INSERT INTO "measurements" VALUES(2,'stain.saturation',2.91009664535522460937e-01);
INSERT INTO "measurements" VALUES(2,'stain.saturation_spread',5.89918494224548339843e-02);
INSERT INTO "measurements" VALUES(2,'stain.separation_degrees',1.49919385910034179691e+01);
INSERT INTO "measurements" VALUES(2,'tissue.area_mm2',2.212736);
INSERT INTO "measurements" VALUES(2,'tissue.cut_off_mm',0.0);
INSERT INTO "measurements" VALUES(2,'tissue.discarded_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'tissue.scan_length_mm',2.56);
INSERT INTO "measurements" VALUES(2,'tissue.share',4.50182291666666678509e-01);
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
INSERT INTO "results" VALUES(1,1,1,'42211325aac91af817c749251099d603','','2027-01-02 05:50:54.376239','{"format": 1, "slide": {"name": "cut.tiff", "path": "/srv/scans/cut.tiff", "id": 1, "source": "scans", "folder": "cut.tiff", "size_bytes": 3000, "format": null, "width": null, "height": null, "origin": [0, 0], "levels": null, "magnification": null, "mpp": null, "mpp_xy": null, "mpp_assumed": false}, "state": "damaged", "verdict": null, "reasons": ["The file is truncated: its list of tiles is cut short. Copy or scan the slide again."], "flags": [], "measurements": {}, "stages": {}, "judged_with": {}, "masks": [], "files": [], "corrected": {"state": "skipped", "cause": null, "corrections": [], "seconds": null, "size_bytes": null}, "fingerprint": "8266387d09c139a4", "seconds": 0.3431, "finished_at": "2027-01-02T05:50:54.297458Z"}');
INSERT INTO "results" VALUES(2,2,1,'73efd463cc65ab1aeae3a19fb632afa3','','2027-01-02 05:50:55.039754','{"format": 1, "slide": {"name": "inked.tiff", "path": "/srv/scans/case/inked.tiff", "id": 2, "source": "scans", "folder": "case/inked.tiff", "size_bytes": 18280, "format": "generic-tiff", "width": 320, "height": 240, "origin": [0, 0], "levels": 1, "magnification": null, "mpp": 8.0, "mpp_xy": [8.0, 8.0], "mpp_assumed": false}, "state": "done", "verdict": "review", "reasons": ["Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "Blue marker ink (0.87 mm\u00b2) covers 26% of the tissue, top.", "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer."], "flags": [{"verdict": "review", "reason": "Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "region": null, "stage": "missing_check"}, {"verdict": "pass", "reason": "Blue marker ink (0.87 mm\u00b2) covers 26% of the tissue, top.", "region": {"x": 4, "y": 34, "width": 312, "height": 84, "place": "top"}, "stage": "ink"}, {"verdict": "pass", "reason": "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer.", "region": null, "stage": "stain"}], "measurements": {"tissue.share": 0.4501822916666667, "tissue.sides_reached": 0.0, "tissue.area_mm2": 2.212736, "tissue.discarded_mm2": 0.0, "tissue.cut_off_mm": 0.0, "tissue.scan_length_mm": 2.56, "ink.share": 0.17638020833333334, "ink.tissue_share": 0.2633481807138312, "ink.area_mm2": 0.8669439999999999, "ink.opaque_tissue_share": 0.0, "ink.opaque_area_mm2": 0.0, "ink.suspect_tissue_share": 0.0, "ink.suspect_area_mm2": 0.0, "ink.circled_tissue_share": 0.0, "ink.circled_area_mm2": 0.0, "stain.hue": 0.8327048420906067, "stain.hue_spread": 0.02375481091439724, "stain.saturation": 0.29100966453552246, "stain.saturation_spread": 0.058991849422454834, "stain.is_he": 1.0, "stain.separation_degrees": 14.991938591003418, "stain.haematoxylin": 0.44558483362197876, "stain.eosin": 0.24890008568763733, "artefacts.fold_share": 0.0, "artefacts.bubble_share": 0.0, "artefacts.edge_share": 0.0, "artefacts.dust_share": 0.0, "artefacts.stripe_share": 0.0, "artefacts.missing_share": 0.0, "artefacts.usable_share": 0.7366518192861687, "artefacts.edge_scan_share": 0.0, "artefacts.stripe_contrast": 0.0, "artefacts.fold_mm2": 0.0, "artefacts.bubble_mm2": 0.0, "artefacts.edge_mm2": 0.0, "artefacts.dust_mm2": 0.0, "artefacts.stripe_mm2": 0.0, "artefacts.missing_mm2": 0.0, "artefacts.usable_mm2": 1.6300159999999997, "artefacts.bright_share": 0.493112, "artefacts.glass_mm2": 2.702464, "artefacts.dark_share": 0.0013883, "artefacts.flat_share": 0.0, "artefacts.spur_share": 0.0183375, "artefacts.small_piece_share": 0.0414763, "artefacts.usable_pieces": 2.0, "artefacts.fatlike_count": 0.0, "artefacts.fatlike_mean_mm2": 0.0, "artefacts.fatlike_max_mm2": 0.0, "artefacts.fatlike_share": 0.0, "artefacts.hole_count": 268.0, "artefacts.hole_mean_mm2": 0.0001213, "artefacts.hole_max_mm2": 0.000896, "artefacts.hole_share": 0.0146931, "artefacts.fragment_count": 0.0, "artefacts.fragment_mean_mm2": 0.0, "artefacts.fragment_max_mm2": 0.0, "artefacts.fragment_share": 0.0, "artefacts.brightness": 0.6014273, "artefacts.brightness_std": 0.1097855, "artefacts.red": 0.7424264, "artefacts.red_std": 0.1102263, "artefacts.green": 0.5450226, "artefacts.green_std": 0.1119927, "artefacts.blue": 0.7455272, "artefacts.blue_std": 0.1028809, "artefacts.michelson_contrast": 0.8383497, "artefacts.texture_contrast": 1.1971759, "artefacts.texture_contrast_std": 0.3251875, "artefacts.texture_dissimilarity": 0.7637269, "artefacts.texture_dissimilarity_std": 0.1387463, "artefacts.texture_homogeneity": 0.6610197, "artefacts.texture_homogeneity_std": 0.0541794, "artefacts.texture_asm": 0.1424581, "artefacts.texture_asm_std": 0.0425561, "artefacts.texture_energy": 0.3733213, "artefacts.texture_energy_std": 0.0555818, "artefacts.texture_correlation": 0.2219304, "artefacts.texture_correlation_std": 0.2944405, "artefacts.tenengrad_per_mm": 9.333684, "artefacts.yuv_y": 0.6269039, "artefacts.yuv_y_std": 0.1089407, "artefacts.yuv_u": 0.0583819, "artefacts.yuv_u_std": 0.0110627, "artefacts.yuv_v": 0.1013529, "artefacts.yuv_v_std": 0.0218223, "artefacts.haematoxylin_od": 0.1554363, "artefacts.haematoxylin_od_std": 0.0903743, "artefacts.eosin_od": 0.1117089, "artefacts.eosin_od_std": 0.0289619, "artefacts.dab_od": 0.0958339, "artefacts.dab_od_std": 0.0518437, "artefacts.template1_histogram_distance": 0.1558933, "artefacts.template2_histogram_distance": 0.1146676, "artefacts.template3_histogram_distance": 0.3805358, "artefacts.template4_histogram_distance": 0.2637641, "artefacts.glass_brightness": 0.9557479, "artefacts.glass_brightness_std": 0.0211193, "artefacts.glass_red": 0.9565924, "artefacts.glass_red_std": 0.0179613, "artefacts.glass_green": 0.9546654, "artefacts.glass_green_std": 0.0230952, "artefacts.glass_blue": 0.9639997, "artefacts.glass_blue_std": 0.0180758, "artefacts.glass_michelson_contrast": 0.8123448, "artefacts.glass_texture_contrast": 0.2287693, "artefacts.glass_texture_contrast_std": 0.3527506, "artefacts.glass_texture_dissimilarity": 0.1109606, "artefacts.glass_texture_dissimilarity_std": 0.1694524, "artefacts.glass_texture_homogeneity": 0.9559148, "artefacts.glass_texture_homogeneity_std": 0.0673988, "artefacts.glass_texture_asm": 0.8435541, "artefacts.glass_texture_asm_std": 0.2281498, "artefacts.glass_texture_energy": 0.9075176, "artefacts.glass_texture_energy_std": 0.1413008, "artefacts.glass_texture_correlation": 0.8081574, "artefacts.glass_texture_correlation_std": 0.2687508, "artefacts.glass_tenengrad_per_mm": 2.4788656, "normalize.applied": 1.0}, "stages": {"tissue": {"version": "1", "model": "tissue.onnx@64ddcc7c06b2", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.1684, "settings": {"model": null, "gap_mm": 0.1, "debris_mm2": 0.004, "min_area_mm2": 0.02, "max_cut_off_mm": 0.75, "field_mm": 2.0}, "regions": {"tissue": [{"x": 40, "y": 25, "width": 238, "height": 189, "place": "centre"}], "cut_off": []}, "parameters": {}}, "ink": {"version": "1", "model": "ink.onnx@1769c55d99f1, circled.onnx@e8e8377cbcd3", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.1538, "settings": {"model": null, "max_opaque_share": 0.002, "max_suspect_share": 0.001}, "regions": {"opaque": [], "suspect": [], "ink": [{"x": 4, "y": 34, "width": 312, "height": 84, "place": "top"}]}, "parameters": {"colours": {"blue": 1.0}, "edited": false}}, "focus": {"version": "1", "model": "focus.onnx@17f22090c557", "backend": null, "outcome": "skipped", "cause": "at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer", "required": true, "seconds": 0.0001, "settings": {"blur_um": 0.9, "review_share": 0.05, "rescan_share": 0.1, "probes": 400, "max_probes": 2500}, "regions": {}, "parameters": {}}, "restore": {"version": "1", "model": "restorer.onnx@0957f7abcd9d", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": false, "seconds": 0.1004, "settings": {"method": "field", "model": null, "reference": null}, "regions": {}, "parameters": {"method": "field", "stain_from": "slide"}}, "stain": {"version": "1", "model": null, "backend": null, "outcome": "ok", "cause": null, "required": true, "seconds": 0.0133, "settings": {"expect_he": false, "weak_haematoxylin": 0.25, "weak_eosin": 0.04, "heavy_haematoxylin": 1.9, "heavy_eosin": 1.1, "max_unevenness": 0.45}, "regions": {}, "parameters": {"haematoxylin": {"density": [0.513, 0.743, 0.43], "colour": "#4b2c5b"}, "eosin": {"density": [0.293, 0.875, 0.385], "colour": "#7d2065"}, "nuclei_resolved": false}}, "artefacts": {"version": "1", "model": null, "backend": null, "outcome": "ok", "cause": null, "required": true, "seconds": 0.065, "settings": {"max_fold_share": 0.02, "max_bubble_share": 0.01, "max_edge_share": 0.005, "max_dust_share": 0.01, "max_stripe_contrast": 0.05, "max_missing_share": 0.001, "templates": []}, "regions": {}, "parameters": {"stripes": "vertical"}}, "normalize": {"version": "1", "model": "template.npz@f21f8259e964", "backend": null, "outcome": "ok", "cause": null, "required": false, "seconds": 0.0521, "settings": {"method": "bejnordi", "template": null, "model": null, "full": false, "max_gain": 5.0}, "regions": {}, "parameters": {}}}, "judged_with": {}, "masks": ["tissue", "ink", "opaque", "suspect", "circled", "fold", "bubble", "edge", "dust", "stripe", "missing", "usable"], "files": ["ink.xml", "ink.geojson"], "corrected": {"state": "written", "cause": null, "corrections": ["Marker ink removed by a smooth field of colour transforms. All fine detail comes from the scanned pixels.", "stain normalized (bejnordi)"], "seconds": 1.5475, "size_bytes": 17990}, "fingerprint": "8266387d09c139a4", "seconds": 0.8699, "finished_at": "2027-01-02T05:50:54.897078Z"}');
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
	finished_at DATETIME, 
	CONSTRAINT fk_slides_rescanned_as FOREIGN KEY(rescanned_as) REFERENCES slides (id) ON DELETE SET NULL, 
	CONSTRAINT fk_slides_source_id FOREIGN KEY(source_id) REFERENCES sources (id), 
	CONSTRAINT uq_slides_folder_key UNIQUE (folder_key), 
	CONSTRAINT uq_slides_source_id_path UNIQUE (source_id, path)
);
INSERT INTO "slides" VALUES(1,1,X'6375742E74696666','cut.tiff','cut.tiff','6375742e74696666','3000:1798869050160580293:1798869050160580293:','42211325aac91af817c749251099d603','',3000,'damaged',NULL,'The file is truncated: its list of tiles is cut short. Copy or scan the slide again.','skipped',NULL,NULL,6,'faad2a2680bb46f080cc3b919926dc43','{}',0,'2027-01-02 05:50:52.281070','2027-01-02 05:50:52.604354',NULL,'2027-01-02 05:50:54.297458');
INSERT INTO "slides" VALUES(2,1,X'636173652F696E6B65642E74696666','case/inked.tiff','case/inked.tiff','636173652f696e6b65642e74696666','18280:1798869050160294938:1798869050160294938:','73efd463cc65ab1aeae3a19fb632afa3','',18280,'done','review','Not checked for focus: at 8 µm a pixel the image is too coarse to show focus, which needs 2.5 µm or finer.','written','accept',NULL,0,'faad2a2680bb46f080cc3b919926dc43','{}',0,'2027-01-02 05:50:52.281275','2027-01-02 05:50:52.666823',NULL,'2027-01-02 05:50:54.897078');
CREATE TABLE sources (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR NOT NULL, 
	root BLOB NOT NULL, 
	named BOOLEAN NOT NULL, 
	prefixed BOOLEAN NOT NULL, 
	CONSTRAINT uq_sources_name UNIQUE (name)
);
INSERT INTO "sources" VALUES(1,'scans',X'2F7372762F7363616E73',0,0);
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
INSERT INTO "stage_results" VALUES(2,'tissue','1','tissue.onnx@64ddcc7c06b2','onnxruntime','ok',0.1684);
INSERT INTO "stage_results" VALUES(2,'ink','1','ink.onnx@1769c55d99f1, circled.onnx@e8e8377cbcd3','onnxruntime','ok',0.1538);
INSERT INTO "stage_results" VALUES(2,'focus','1','focus.onnx@17f22090c557',NULL,'skipped',0.0001);
INSERT INTO "stage_results" VALUES(2,'restore','1','restorer.onnx@0957f7abcd9d','onnxruntime','ok',0.1004);
INSERT INTO "stage_results" VALUES(2,'stain','1',NULL,NULL,'ok',0.0133);
INSERT INTO "stage_results" VALUES(2,'artefacts','1',NULL,NULL,'ok',0.065);
INSERT INTO "stage_results" VALUES(2,'normalize','1','template.npz@f21f8259e964',NULL,'ok',0.0521);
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
INSERT INTO "sqlite_sequence" VALUES('sources',1);
INSERT INTO "sqlite_sequence" VALUES('slides',2);
INSERT INTO "sqlite_sequence" VALUES('attempts',3);
INSERT INTO "sqlite_sequence" VALUES('results',2);
COMMIT;
