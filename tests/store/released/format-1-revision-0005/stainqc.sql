BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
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
INSERT INTO "attempts" VALUES(1,1,'judge','2027-01-02 19:09:15.316590','2027-01-02 19:09:15.609613','ok',NULL,0,3000,0);
INSERT INTO "attempts" VALUES(2,2,'judge','2027-01-02 19:09:15.322719','2027-01-02 19:09:15.732795','ok',NULL,76800,18494,0);
INSERT INTO "attempts" VALUES(3,2,'render','2027-01-02 19:09:15.755282','2027-01-02 19:09:15.958215','ok',NULL,76800,18494,18186);
INSERT INTO "attempts" VALUES(4,1,'judge','2027-01-02 19:09:17.285199','2027-01-02 19:09:17.463750','ok',NULL,0,3000,0);
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	slide_id INTEGER NOT NULL, 
	result_id INTEGER, 
	kind VARCHAR NOT NULL, 
	person VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	made_at DATETIME NOT NULL, undone_at DATETIME, undone_by VARCHAR, stage VARCHAR, reason VARCHAR, 
	CONSTRAINT pk_decisions PRIMARY KEY (id), 
	CONSTRAINT fk_decisions_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE, 
	CONSTRAINT fk_decisions_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE
);
INSERT INTO "decisions" VALUES(1,2,2,'accept','Ann','Seen.','2027-01-02 19:09:16.116489',NULL,NULL,NULL,NULL);
CREATE TABLE deliveries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	slide_id INTEGER NOT NULL, 
	result_id INTEGER NOT NULL, 
	destination VARCHAR NOT NULL, 
	gate VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	token VARCHAR NOT NULL, 
	name BLOB, 
	size_bytes BIGINT NOT NULL, 
	tries INTEGER NOT NULL, 
	cause VARCHAR, 
	queued_at DATETIME NOT NULL, 
	due_at DATETIME NOT NULL, 
	delivered_at DATETIME, 
	CONSTRAINT fk_deliveries_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE, 
	CONSTRAINT fk_deliveries_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE
);
INSERT INTO "deliveries" VALUES(1,2,2,'ims','released','delivered','5adbf520732c456897b2f1811760e06d',X'636173652F696E6B65642E74696666',18522,0,NULL,'2027-01-02 19:09:17.265997','2027-01-02 19:09:16.112809','2027-01-02 19:09:17.320604');
CREATE TABLE destinations (
	name VARCHAR NOT NULL, 
	gate VARCHAR NOT NULL, 
	added_at DATETIME NOT NULL, 
	in_use BOOLEAN NOT NULL, 
	token VARCHAR NOT NULL, 
	mount_point BLOB, 
	fault VARCHAR, 
	CONSTRAINT pk_destinations PRIMARY KEY (name)
);
INSERT INTO "destinations" VALUES('ims','released','2027-01-02 19:09:15.229195',1,'034e97d6c1f941e9af333b4743f75b62',X'2F',NULL);
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	slide_id INTEGER NOT NULL, 
	result_id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	destination VARCHAR, 
	note VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	CONSTRAINT fk_events_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE, 
	CONSTRAINT fk_events_result_id FOREIGN KEY(result_id) REFERENCES results (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,1,1,'held',NULL,'','2027-01-02 19:09:15.602161');
INSERT INTO "events" VALUES(2,2,2,'held',NULL,'','2027-01-02 19:09:15.727724');
INSERT INTO "events" VALUES(3,2,2,'released',NULL,'','2027-01-02 19:09:16.112809');
INSERT INTO "events" VALUES(4,2,2,'delivered','ims','','2027-01-02 19:09:17.321661');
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
INSERT INTO "measurements" VALUES(2,'artefacts.blue',0.7448817);
INSERT INTO "measurements" VALUES(2,'artefacts.blue_std',0.1033693);
INSERT INTO "measurements" VALUES(2,'artefacts.bright_share',0.4401172);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness',0.6007821);
INSERT INTO "measurements" VALUES(2,'artefacts.brightness_std',0.1090238);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.bubble_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.colour_cast',8.13008130081300899039e-03);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od',0.096378);
INSERT INTO "measurements" VALUES(2,'artefacts.dab_od_std',0.0519903);
INSERT INTO "measurements" VALUES(2,'artefacts.dark_share',0.0018375);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.dust_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_scan_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.edge_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od',0.1121003);
INSERT INTO "measurements" VALUES(2,'artefacts.eosin_od_std',0.0282023);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_count',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_max_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_mean_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fatlike_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.flat_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fold_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_count',3.0);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_max_mm2',0.0016);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_mean_mm2',0.0008747);
INSERT INTO "measurements" VALUES(2,'artefacts.fragment_share',0.0011772);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue',0.9647051);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_blue_std',0.0078478);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness',0.9568867);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_brightness_std',0.00783);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green',0.9559766);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_green_std',0.0092434);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_level',246.0);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_michelson_contrast',0.2571293);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_mm2',2.686144);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red',0.9572979);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_red_std',0.0077907);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_tenengrad_per_mm',2.1585782);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm',0.8642928);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_asm_std',0.2142526);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast',0.1785571);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_contrast_std',0.3133943);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation',0.8296177);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_correlation_std',0.2805737);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity',0.0900772);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_dissimilarity_std',0.1543267);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy',0.9203593);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_energy_std',0.1312692);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity',0.9635862);
INSERT INTO "measurements" VALUES(2,'artefacts.glass_texture_homogeneity_std',0.0621343);
INSERT INTO "measurements" VALUES(2,'artefacts.green',0.5442779);
INSERT INTO "measurements" VALUES(2,'artefacts.green_std',0.1109899);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od',0.1553033);
INSERT INTO "measurements" VALUES(2,'artefacts.haematoxylin_od_std',0.0882756);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_count',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_max_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_mean_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.hole_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.michelson_contrast',0.8375022);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.missing_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.red',0.7421164);
INSERT INTO "measurements" VALUES(2,'artefacts.red_std',0.1090913);
INSERT INTO "measurements" VALUES(2,'artefacts.small_piece_share',0.0011772);
INSERT INTO "measurements" VALUES(2,'artefacts.spur_share',0.0019237);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_contrast',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.stripe_share',0.0);
INSERT INTO "measurements" VALUES(2,'artefacts.template1_histogram_distance',0.157384);
INSERT INTO "measurements" VALUES(2,'artefacts.template2_histogram_distance',0.1145251);
INSERT INTO "measurements" VALUES(2,'artefacts.template3_histogram_distance',0.3815737);
INSERT INTO "measurements" VALUES(2,'artefacts.template4_histogram_distance',0.2631395);
INSERT INTO "measurements" VALUES(2,'artefacts.tenengrad_per_mm',9.3757973);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm',0.1436573);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_asm_std',0.0431982);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast',1.2126902);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_contrast_std',0.3355231);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation',0.2210656);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_correlation_std',0.2730529);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity',0.7686276);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_dissimilarity_std',0.1408397);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy',0.3748318);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_energy_std',0.0562001);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity',0.6596171);
INSERT INTO "measurements" VALUES(2,'artefacts.texture_homogeneity_std',0.0548397);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_mm2',1.348928);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_pieces',1.0);
INSERT INTO "measurements" VALUES(2,'artefacts.usable_share',6.05156622354934059515e-01);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u',0.0583612);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_u_std',0.010063);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v',0.1016103);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_v_std',0.019953);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y',0.6263004);
INSERT INTO "measurements" VALUES(2,'artefacts.yuv_y_std',0.1082796);
INSERT INTO "measurements" VALUES(2,'ink.area_mm2',1.42252800000000023672e+00);
INSERT INTO "measurements" VALUES(2,'ink.circled_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.circled_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.opaque_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.share',0.2894140625);
INSERT INTO "measurements" VALUES(2,'ink.suspect_area_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'ink.suspect_tissue_share',0.0);
INSERT INTO "measurements" VALUES(2,'ink.tissue_share',3.94843377645065940484e-01);
INSERT INTO "measurements" VALUES(2,'normalize.applied',1.0);
INSERT INTO "measurements" VALUES(2,'stain.eosin',2.48129710555076599121e-01);
INSERT INTO "measurements" VALUES(2,'stain.haematoxylin',4.53220367431640625e-01);
INSERT INTO "measurements" VALUES(2,'stain.he_probability',9.77287054061889648437e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue',8.3064848184585571289e-01);
INSERT INTO "measurements" VALUES(2,'stain.hue_spread',2.37742811441421508789e-02);
INSERT INTO "measurements" VALUES(2,'stain.is_cytology',0.0);
INSERT INTO "measurements" VALUES(2,'stain.is_he',1.0);
INSERT INTO "measurements" VALUES(2,'stain.is_ihc',0.0);
INSERT INTO "measurements" VALUES(2,'stain.is_special',0.0);
INSERT INTO "measurements" VALUES(2,'stain.saturation',2.90648192167282104492e-01);
INSERT INTO "measurements" VALUES(2,'stain.saturation_spread',6.042957305908203125e-02);
INSERT INTO "measurements" VALUES(2,'stain.separation_degrees',1.51531953811645507816e+01);
INSERT INTO "measurements" VALUES(2,'stain.strength',4.12007540464401245117e-01);
INSERT INTO "measurements" VALUES(2,'tissue.area_mm2',2.229056);
INSERT INTO "measurements" VALUES(2,'tissue.cut_off_mm',0.0);
INSERT INTO "measurements" VALUES(2,'tissue.discarded_mm2',0.0);
INSERT INTO "measurements" VALUES(2,'tissue.scan_length_mm',2.56);
INSERT INTO "measurements" VALUES(2,'tissue.share',4.53502604166666656304e-01);
INSERT INTO "measurements" VALUES(2,'tissue.sides_reached',0.0);
CREATE TABLE notifications (
	id INTEGER NOT NULL, 
	result_id INTEGER NOT NULL, 
	target VARCHAR NOT NULL, 
	tries INTEGER NOT NULL, 
	due_at DATETIME NOT NULL, standing VARCHAR, topic VARCHAR, details JSON, 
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
	report JSON NOT NULL, content VARCHAR, 
	CONSTRAINT fk_results_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE
);
INSERT INTO "results" VALUES(1,1,0,'5acd96f2ad29567ec6160cee81d0d1e2','','2027-01-02 19:09:15.601649','{"format": 1, "slide": {"name": "cut.tiff", "path": "/srv/scans/cut.tiff", "id": 1, "source": "scans", "folder": "cut.tiff", "size_bytes": 3000, "format": null, "width": null, "height": null, "origin": [0, 0], "levels": null, "magnification": null, "mpp": null, "mpp_xy": null, "mpp_assumed": false, "scanner": null, "scanned_at": "2027-01-02T19:09:14.017020Z"}, "identity": null, "state": "damaged", "verdict": null, "reasons": ["The file is truncated: its list of tiles is cut short. Copy or scan the slide again."], "flags": [], "measurements": {}, "stages": {}, "judged_with": {}, "masks": [], "files": [], "verification": {"state": "skipped", "cause": null, "seconds": null, "checksum": null}, "corrected": {"state": "skipped", "cause": null, "corrections": [], "seconds": null, "size_bytes": null, "fingerprint": null}, "released": false, "deliveries": [], "measuring_fingerprint": "c7fcca24a7910c25", "fingerprint": "519f195228ad8e44", "seconds": 0.0036, "finished_at": "2027-01-02T19:09:15.575319Z"}','dc1208a87c0b73843bc7b8e3305fdcba');
INSERT INTO "results" VALUES(2,2,1,'76c9ff600fd6d12d57e4a1bea8aeabe7','','2027-01-02 19:09:15.727242','{"format": 1, "slide": {"name": "inked.tiff", "path": "/srv/scans/case/inked.tiff", "id": 2, "source": "scans", "folder": "case/inked.tiff", "size_bytes": 18494, "format": "generic-tiff", "width": 320, "height": 240, "origin": [0, 0], "levels": 1, "magnification": null, "mpp": 8.0, "mpp_xy": [8.0, 8.0], "mpp_assumed": false, "scanner": null, "scanned_at": "2027-01-02T19:09:14.016422Z"}, "identity": null, "state": "done", "verdict": "review", "reasons": ["Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "Blue marker ink (1.42 mm\u00b2) covers 39% of the tissue, top.", "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer."], "flags": [{"verdict": "review", "reason": "Not checked for focus: at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer.", "region": null, "stage": "missing_check", "cause": ""}, {"verdict": "pass", "reason": "Blue marker ink (1.42 mm\u00b2) covers 39% of the tissue, top.", "region": {"x": 0, "y": 20, "width": 320, "height": 110, "place": "top"}, "stage": "ink", "cause": ""}, {"verdict": "pass", "reason": "The stain''s strength is not judged: that needs a known scale of 2.5 \u00b5m a pixel or finer.", "region": null, "stage": "stain", "cause": ""}], "measurements": {"tissue.share": 0.45350260416666666, "tissue.sides_reached": 0.0, "tissue.area_mm2": 2.229056, "tissue.discarded_mm2": 0.0, "tissue.cut_off_mm": 0.0, "tissue.scan_length_mm": 2.56, "ink.share": 0.2894140625, "ink.tissue_share": 0.39484337764506594, "ink.area_mm2": 1.4225280000000002, "ink.opaque_tissue_share": 0.0, "ink.opaque_area_mm2": 0.0, "ink.suspect_tissue_share": 0.0, "ink.suspect_area_mm2": 0.0, "ink.circled_tissue_share": 0.0, "ink.circled_area_mm2": 0.0, "stain.is_he": 1.0, "stain.is_ihc": 0.0, "stain.is_special": 0.0, "stain.is_cytology": 0.0, "stain.he_probability": 0.9772870540618896, "stain.hue": 0.8306484818458557, "stain.hue_spread": 0.02377428114414215, "stain.saturation": 0.2906481921672821, "stain.saturation_spread": 0.06042957305908203, "stain.strength": 0.41200754046440125, "stain.haematoxylin": 0.4532203674316406, "stain.eosin": 0.2481297105550766, "stain.separation_degrees": 15.15319538116455, "artefacts.fold_share": 0.0, "artefacts.bubble_share": 0.0, "artefacts.edge_share": 0.0, "artefacts.dust_share": 0.0, "artefacts.stripe_share": 0.0, "artefacts.missing_share": 0.0, "artefacts.usable_share": 0.6051566223549341, "artefacts.edge_scan_share": 0.0, "artefacts.stripe_contrast": 0.0, "artefacts.glass_level": 246.0, "artefacts.colour_cast": 0.008130081300813009, "artefacts.fold_mm2": 0.0, "artefacts.bubble_mm2": 0.0, "artefacts.edge_mm2": 0.0, "artefacts.dust_mm2": 0.0, "artefacts.stripe_mm2": 0.0, "artefacts.missing_mm2": 0.0, "artefacts.usable_mm2": 1.348928, "artefacts.bright_share": 0.4401172, "artefacts.glass_mm2": 2.686144, "artefacts.dark_share": 0.0018375, "artefacts.flat_share": 0.0, "artefacts.spur_share": 0.0019237, "artefacts.small_piece_share": 0.0011772, "artefacts.usable_pieces": 1.0, "artefacts.fatlike_count": 0.0, "artefacts.fatlike_mean_mm2": 0.0, "artefacts.fatlike_max_mm2": 0.0, "artefacts.fatlike_share": 0.0, "artefacts.hole_count": 0.0, "artefacts.hole_mean_mm2": 0.0, "artefacts.hole_max_mm2": 0.0, "artefacts.hole_share": 0.0, "artefacts.fragment_count": 3.0, "artefacts.fragment_mean_mm2": 0.0008747, "artefacts.fragment_max_mm2": 0.0016, "artefacts.fragment_share": 0.0011772, "artefacts.brightness": 0.6007821, "artefacts.brightness_std": 0.1090238, "artefacts.red": 0.7421164, "artefacts.red_std": 0.1090913, "artefacts.green": 0.5442779, "artefacts.green_std": 0.1109899, "artefacts.blue": 0.7448817, "artefacts.blue_std": 0.1033693, "artefacts.michelson_contrast": 0.8375022, "artefacts.texture_contrast": 1.2126902, "artefacts.texture_contrast_std": 0.3355231, "artefacts.texture_dissimilarity": 0.7686276, "artefacts.texture_dissimilarity_std": 0.1408397, "artefacts.texture_homogeneity": 0.6596171, "artefacts.texture_homogeneity_std": 0.0548397, "artefacts.texture_asm": 0.1436573, "artefacts.texture_asm_std": 0.0431982, "artefacts.texture_energy": 0.3748318, "artefacts.texture_energy_std": 0.0562001, "artefacts.texture_correlation": 0.2210656, "artefacts.texture_correlation_std": 0.2730529, "artefacts.tenengrad_per_mm": 9.3757973, "artefacts.yuv_y": 0.6263004, "artefacts.yuv_y_std": 0.1082796, "artefacts.yuv_u": 0.0583612, "artefacts.yuv_u_std": 0.010063, "artefacts.yuv_v": 0.1016103, "artefacts.yuv_v_std": 0.019953, "artefacts.haematoxylin_od": 0.1553033, "artefacts.haematoxylin_od_std": 0.0882756, "artefacts.eosin_od": 0.1121003, "artefacts.eosin_od_std": 0.0282023, "artefacts.dab_od": 0.096378, "artefacts.dab_od_std": 0.0519903, "artefacts.template1_histogram_distance": 0.157384, "artefacts.template2_histogram_distance": 0.1145251, "artefacts.template3_histogram_distance": 0.3815737, "artefacts.template4_histogram_distance": 0.2631395, "artefacts.glass_brightness": 0.9568867, "artefacts.glass_brightness_std": 0.00783, "artefacts.glass_red": 0.9572979, "artefacts.glass_red_std": 0.0077907, "artefacts.glass_green": 0.9559766, "artefacts.glass_green_std": 0.0092434, "artefacts.glass_blue": 0.9647051, "artefacts.glass_blue_std": 0.0078478, "artefacts.glass_michelson_contrast": 0.2571293, "artefacts.glass_texture_contrast": 0.1785571, "artefacts.glass_texture_contrast_std": 0.3133943, "artefacts.glass_texture_dissimilarity": 0.0900772, "artefacts.glass_texture_dissimilarity_std": 0.1543267, "artefacts.glass_texture_homogeneity": 0.9635862, "artefacts.glass_texture_homogeneity_std": 0.0621343, "artefacts.glass_texture_asm": 0.8642928, "artefacts.glass_texture_asm_std": 0.2142526, "artefacts.glass_texture_energy": 0.9203593, "artefacts.glass_texture_energy_std": 0.1312692, "artefacts.glass_texture_correlation": 0.8296177, "artefacts.glass_texture_correlation_std": 0.2805737, "artefacts.glass_tenengrad_per_mm": 2.1585782, "normalize.applied": 1.0}, "stages": {"tissue": {"version": "3", "model": "overview.onnx@676d1dfbe6bc, close-up.onnx@df6a9ccd90d3", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.1122, "settings": {"model": null, "close_up_model": null, "gap_mm": 0.1, "debris_mm2": 0.004, "min_area_mm2": 0.02, "max_cut_off_mm": 0.75, "field_mm": 2.0}, "regions": {"tissue": [{"x": 41, "y": 26, "width": 238, "height": 188, "place": "centre"}], "cut_off": []}, "parameters": {"scattered_cells": false}, "masks": {"tissue": {"description": "Tissue, under ink too", "colour": "#009e73", "spoils": false, "drawn": "outline", "limits": false}}, "turned_off": false, "replaced_by": null}, "ink": {"version": "4", "model": "overview.onnx@676d1dfbe6bc, close-up.onnx@df6a9ccd90d3, circled.onnx@d5d329b51f29", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.0233, "settings": {"model": null, "close_up_model": null, "circled_model": null, "max_opaque_share": 0.002, "max_suspect_share": 0.001}, "regions": {"opaque": [], "suspect": [], "ink": [{"x": 0, "y": 20, "width": 320, "height": 110, "place": "top"}]}, "parameters": {"colours": {"blue": 1.0}, "edited": false}, "masks": {"ink": {"description": "Marker ink", "colour": "#0072ff", "spoils": true, "drawn": "filled", "limits": false}, "opaque": {"description": "Ink that nothing shows through", "colour": "#d50000", "spoils": true, "drawn": "filled", "limits": false}, "suspect": {"description": "Marks that may be ink", "colour": "#ffc800", "spoils": false, "drawn": "filled", "limits": false}, "circled": {"description": "What a pen line encloses", "colour": "#56b4e9", "spoils": false, "drawn": "outline", "limits": false}}, "turned_off": false, "replaced_by": null}, "focus": {"version": "2", "model": "focus.onnx@17f22090c557", "backend": null, "outcome": "skipped", "cause": "at 8 \u00b5m a pixel the image is too coarse to show focus, which needs 2.5 \u00b5m or finer", "required": true, "seconds": 0.0001, "settings": {"model": null, "blur_um": 0.9, "review_share": 0.05, "rescan_share": 0.1, "piece_share": 0.5, "probes": 400, "max_probes": 2500}, "regions": {}, "parameters": {}, "masks": {}, "turned_off": false, "replaced_by": null}, "restore": {"version": "3", "model": "restorer.onnx@4ec1f2fbe72f", "backend": null, "outcome": "ok", "cause": null, "required": false, "seconds": 0.0103, "settings": {"method": "field", "model": null, "reference": null}, "regions": {}, "parameters": {"method": "field", "stain_from": "slide"}, "masks": {}, "turned_off": false, "replaced_by": null}, "stain": {"version": "2", "model": "stain.onnx@520cfe86ac5e", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.0428, "settings": {"kind": null, "names": {}, "min_he_probability": 0.9, "model": null, "expect_he": false, "weak_haematoxylin": 0.15, "weak_eosin": 0.03, "heavy_haematoxylin": 1.9, "heavy_eosin": 1.1, "max_unevenness": 0.5, "min_strength": {}, "max_strength": {}}, "regions": {}, "parameters": {"kind": "H&E", "looks_like": "H&E", "probabilities": {"H&E": 0.977, "IHC": 0.003, "special": 0.017, "cytology": 0.0, "unstained": 0.003}, "nuclei_resolved": false, "small_field": false, "haematoxylin": {"density": [0.518, 0.739, 0.431], "colour": "#4a2c5b"}, "eosin": {"density": [0.298, 0.876, 0.381], "colour": "#7b2066"}}, "masks": {}, "turned_off": false, "replaced_by": null}, "artefacts": {"version": "2", "model": "overview.onnx@676d1dfbe6bc, close-up.onnx@df6a9ccd90d3", "backend": "onnxruntime", "outcome": "ok", "cause": null, "required": true, "seconds": 0.0413, "settings": {"model": null, "close_up_model": null, "max_fold_share": 0.02, "max_bubble_share": 0.01, "max_edge_share": 0.005, "max_dust_share": 0.01, "max_stripe_contrast": 0.05, "max_missing_share": 0.001, "min_glass_level": 185.0, "max_colour_cast": 0.1, "max_clipped_share": 0.12, "templates": []}, "regions": {}, "parameters": {"stripes": "vertical"}, "masks": {"fold": {"description": "Folds in the section", "colour": "#c800c8", "spoils": true, "drawn": "filled", "limits": false}, "bubble": {"description": "Air under the coverslip", "colour": "#00c8c8", "spoils": true, "drawn": "filled", "limits": false}, "edge": {"description": "The edge of the coverslip", "colour": "#6e6e6e", "spoils": true, "drawn": "filled", "limits": false}, "dust": {"description": "Dust and dark spots", "colour": "#784614", "spoils": true, "drawn": "filled", "limits": false}, "stripe": {"description": "Stripes from the scanner", "colour": "#8250ff", "spoils": true, "drawn": "filled", "limits": false}, "missing": {"description": "Tiles that are missing from the scan", "colour": "#ff006e", "spoils": true, "drawn": "filled", "limits": false}, "usable": {"description": "Tissue that no fault spoils", "colour": "#78c850", "spoils": false, "drawn": "hidden", "limits": false}}, "turned_off": false, "replaced_by": null}, "normalize": {"version": "5", "model": "template.npz@3d60438e96a9", "backend": null, "outcome": "ok", "cause": null, "required": false, "seconds": 0.0408, "settings": {"method": "bejnordi", "template": null, "model": null, "full": false, "max_gain": 5.0}, "regions": {}, "parameters": {}, "masks": {}, "turned_off": false, "replaced_by": null}}, "judged_with": {}, "masks": ["tissue", "ink", "opaque", "suspect", "circled", "fold", "bubble", "edge", "dust", "stripe", "missing", "usable"], "files": ["ink.xml", "ink.geojson"], "verification": {"state": "verified", "cause": null, "seconds": 0.0019, "checksum": "974e959ba494f2bf"}, "corrected": {"state": "written", "cause": null, "corrections": ["Marker ink removed by a smooth field of colour transforms. All fine detail comes from the scanned pixels.", "stain normalized (bejnordi)"], "seconds": 0.1837, "size_bytes": 18186, "fingerprint": "ed3ad4cbe497f2f9"}, "released": true, "deliveries": [{"destination": "ims", "state": "delivered", "cause": null, "name": "case/inked.tiff", "delivered_at": "2027-01-02T19:09:17.320604Z"}], "measuring_fingerprint": "c7fcca24a7910c25", "fingerprint": "519f195228ad8e44", "seconds": 0.3129, "finished_at": "2027-01-02T19:09:15.631808Z"}','7eb99103b159bd3aa81fed739a39c5c1');
INSERT INTO "results" VALUES(3,1,1,'5acd96f2ad29567ec6160cee81d0d1e2','','2027-01-02 19:09:17.461346','{"format": 1, "slide": {"name": "cut.tiff", "path": "/srv/scans/cut.tiff", "id": 1, "source": "scans", "folder": "cut.tiff", "size_bytes": 3000, "format": null, "width": null, "height": null, "origin": [0, 0], "levels": null, "magnification": null, "mpp": null, "mpp_xy": null, "mpp_assumed": false, "scanner": null, "scanned_at": "2027-01-02T19:09:14.017020Z"}, "identity": null, "state": "damaged", "verdict": null, "reasons": ["The file is truncated: its list of tiles is cut short. Copy or scan the slide again."], "flags": [], "measurements": {}, "stages": {}, "judged_with": {}, "masks": [], "files": [], "verification": {"state": "skipped", "cause": null, "seconds": null, "checksum": null}, "corrected": {"state": "skipped", "cause": null, "corrections": [], "seconds": null, "size_bytes": null, "fingerprint": null}, "released": false, "deliveries": [], "measuring_fingerprint": "c7fcca24a7910c25", "fingerprint": "519f195228ad8e44", "seconds": 0.0041, "finished_at": "2027-01-02T19:09:17.434960Z"}','dc1208a87c0b73843bc7b8e3305fdcba');
CREATE TABLE results_folder (
	id INTEGER NOT NULL, 
	token VARCHAR NOT NULL, 
	root BLOB NOT NULL, 
	CONSTRAINT pk_results_folder PRIMARY KEY (id)
);
CREATE TABLE scans (
	id INTEGER NOT NULL, 
	slide_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	source_id INTEGER NOT NULL, 
	scanner VARCHAR NOT NULL, 
	scanned_at DATETIME NOT NULL, 
	day DATE NOT NULL, 
	arrived_at DATETIME, 
	standing VARCHAR NOT NULL, 
	causes VARCHAR, 
	verdict_ms BIGINT, 
	release_ms BIGINT, 
	haematoxylin DOUBLE, 
	eosin DOUBLE, 
	CONSTRAINT pk_scans PRIMARY KEY (id), 
	CONSTRAINT fk_scans_slide_id FOREIGN KEY(slide_id) REFERENCES slides (id) ON DELETE CASCADE, 
	CONSTRAINT uq_scans_slide_id_number UNIQUE (slide_id, number)
);
INSERT INTO "scans" VALUES(1,1,1,1,'scans','2027-01-02 19:09:14.017020','2027-01-02','2027-01-02 19:09:15.041260','damaged','damaged file',534,NULL,NULL,NULL);
INSERT INTO "scans" VALUES(2,2,1,1,'scans','2027-01-02 19:09:14.016422','2027-01-02','2027-01-02 19:09:15.041402','review','missing check',590,1073,4.53220367431640625e-01,2.48129710555076599121e-01);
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
	finished_at DATETIME, verification VARCHAR, checked_stamp VARCHAR, obstacle VARCHAR, retried_at DATETIME, search_key VARCHAR, gate VARCHAR, changed_at DATETIME, identifier VARCHAR, "case" VARCHAR, stain VARCHAR, scanner VARCHAR, stated JSON, scanned_at DATETIME, 
	CONSTRAINT fk_slides_rescanned_as FOREIGN KEY(rescanned_as) REFERENCES slides (id) ON DELETE SET NULL, 
	CONSTRAINT fk_slides_source_id FOREIGN KEY(source_id) REFERENCES sources (id), 
	CONSTRAINT uq_slides_folder_key UNIQUE (folder_key), 
	CONSTRAINT uq_slides_source_id_path UNIQUE (source_id, path)
);
INSERT INTO "slides" VALUES(1,1,X'6375742E74696666','cut.tiff','cut.tiff','6375742e74696666','3000:1798916954017019591:1798916954017019591:','5acd96f2ad29567ec6160cee81d0d1e2','',3000,'damaged',NULL,'The file is truncated: its list of tiles is cut short. Copy or scan the slide again.','skipped',NULL,NULL,6,'b884931bbeff45f0beb79d49ce3d5cae','{}',0,'2027-01-02 19:09:15.041260','2027-01-02 19:09:15.269941',NULL,'2027-01-02 19:09:17.434960','skipped','3000:1798916954017019591:1798916954017019591:',NULL,NULL,'cut.tiff','held',NULL,NULL,NULL,NULL,'scans',NULL,'2027-01-02 19:09:14.017020');
INSERT INTO "slides" VALUES(2,1,X'636173652F696E6B65642E74696666','case/inked.tiff','case/inked.tiff','636173652f696e6b65642e74696666','18494:1798916954016421713:1798916954016421713:','76c9ff600fd6d12d57e4a1bea8aeabe7','',18494,'done','review','Not checked for focus: at 8 µm a pixel the image is too coarse to show focus, which needs 2.5 µm or finer.','written','accept',NULL,0,'b884931bbeff45f0beb79d49ce3d5cae','{}',0,'2027-01-02 19:09:15.041402','2027-01-02 19:09:15.280983',NULL,'2027-01-02 19:09:15.631808','verified','18494:1798916954016421713:1798916954016421713:',NULL,NULL,'case/inked.tiff','released',NULL,NULL,NULL,NULL,'scans',NULL,'2027-01-02 19:09:14.016422');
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
INSERT INTO "stage_results" VALUES(2,'tissue','3','overview.onnx@676d1dfbe6bc, close-up.onnx@df6a9ccd90d3','onnxruntime','ok',0.1122);
INSERT INTO "stage_results" VALUES(2,'ink','4','overview.onnx@676d1dfbe6bc, close-up.onnx@df6a9ccd90d3, circled.onnx@d5d329b51f29','onnxruntime','ok',0.0233);
INSERT INTO "stage_results" VALUES(2,'focus','2','focus.onnx@17f22090c557',NULL,'skipped',0.0001);
INSERT INTO "stage_results" VALUES(2,'restore','3','restorer.onnx@4ec1f2fbe72f',NULL,'ok',0.0103);
INSERT INTO "stage_results" VALUES(2,'stain','2','stain.onnx@520cfe86ac5e','onnxruntime','ok',0.0428);
INSERT INTO "stage_results" VALUES(2,'artefacts','2','overview.onnx@676d1dfbe6bc, close-up.onnx@df6a9ccd90d3','onnxruntime','ok',0.0413);
INSERT INTO "stage_results" VALUES(2,'normalize','5','template.npz@3d60438e96a9',NULL,'ok',0.0408);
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
CREATE INDEX ix_slides_gate ON slides (gate);
CREATE INDEX ix_slides_changed_at ON slides (changed_at) WHERE changed_at IS NOT NULL;
CREATE INDEX ix_events_slide_id ON events (slide_id);
CREATE INDEX ix_events_result_id ON events (result_id);
CREATE INDEX ix_events_kind_at ON events (kind, at);
CREATE INDEX ix_deliveries_slide_id ON deliveries (slide_id);
CREATE INDEX ix_deliveries_result_id ON deliveries (result_id);
CREATE INDEX ix_deliveries_destination_state ON deliveries (destination, state);
CREATE INDEX ix_deliveries_destination_name ON deliveries (destination, name);
CREATE INDEX ix_slides_identifier ON slides (identifier);
CREATE INDEX ix_slides_case ON slides ("case");
CREATE INDEX ix_slides_source_id_scanned_at ON slides (source_id, scanned_at);
CREATE INDEX ix_slides_scanner_scanned_at ON slides (scanner, scanned_at);
CREATE INDEX ix_scans_report ON scans (scanner, day, scanned_at, source_id, slide_id, number, standing, causes, verdict_ms, release_ms, haematoxylin, eosin);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',4);
INSERT INTO "sqlite_sequence" VALUES('sources',1);
INSERT INTO "sqlite_sequence" VALUES('slides',2);
INSERT INTO "sqlite_sequence" VALUES('attempts',4);
INSERT INTO "sqlite_sequence" VALUES('results',3);
INSERT INTO "sqlite_sequence" VALUES('requests',1);
INSERT INTO "sqlite_sequence" VALUES('deliveries',1);
COMMIT;
